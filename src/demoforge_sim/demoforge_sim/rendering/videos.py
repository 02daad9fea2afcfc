"""Renders a take's videos from its recorded states, on an exact grid."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import flatten
from demoforge_core.streams.series import FrameStream, frame_times
from demoforge_data.take.contents import DEPTH, LIDAR, VECTORS, VIDEO, Take
from demoforge_data.take.depth import metres_png, write_depth
from demoforge_data.take.lidar import write_scans
from demoforge_data.take.vectors.writer import vectors_content
from demoforge_data.video.h264 import FPS, Size, video_writer
from demoforge_sim.scene.assembly import Scene
from demoforge_sim.synthetic.capture import Capture
from demoforge_sim.synthetic.labelled_scene import LabelledScene
from demoforge_sim.synthetic.plan import RenderPlan
from demoforge_sim.synthetic.scene_randomiser import SceneRandomiser, TakeVariant

SENSORS = ("depth", "lidar")
"""What a take can have beside each camera's video."""


def render_videos(scene: Scene, size: Size, take: Take, folder: Path) -> Take:
    """Render a take's videos into a folder, and return the take with its cameras."""
    if not (take.sim and take.sim.scene.task["cameras"]):
        return take
    with closing(SceneRandomiser(LabelledScene.of(scene, take), RenderPlan(size))) as randomiser:
        return VideoRenderer(randomiser, randomiser.stage.cameras).write_videos(take, folder)


class VideoRenderer:
    def __init__(
        self, randomiser: SceneRandomiser, cameras: Sequence[str], sensors: Collection[str] = ()
    ) -> None:
        self._randomiser, self._cameras, self._sensors = randomiser, cameras, sensors

    def files(self, take: Take, variant: TakeVariant | None = None) -> dict[str, bytes]:
        """Render the files of a take's whole folder, for a worker to send home."""
        try:
            with tempfile.TemporaryDirectory() as name:
                take = self.write_videos(take, Path(name), variant)
                files = {path.name: path.read_bytes() for path in Path(name).iterdir()}
        except OSError as error:
            raise DemoforgeError(
                f"a take was not written in {tempfile.gettempdir()}: {error}"
            ) from None
        return files | {VECTORS: vectors_content(take)}

    def write_videos(self, take: Take, folder: Path, variant: TakeVariant | None = None) -> Take:
        """Write a take's videos into a folder. Each frame shows the state nearest to its time."""
        assert take.sim
        randomiser, state = self._randomiser, take.sim.state
        variant, times = (
            variant or TakeVariant.of(take.meta.take_name, 0, state),
            frame_times(state.t[-1], FPS),
        )
        stamps = take.meta.started_at.timestamp() + times
        frames = FrameStream(times, np.arange(len(times), dtype=float), stamps)
        rows, described = state.nearest(times), {}

        def captures(camera: str) -> Iterator[Capture]:
            for frame, (time_s, row) in enumerate(zip(times, rows, strict=True)):
                randomiser.set(variant, frame, state.qpos[row])
                yield Capture(
                    randomiser.stage, camera, variant.take, variant.number, frame, time_s, lidar
                )

        lidar = randomiser.plan.lidar
        for camera in self._cameras:
            first = next(captures(camera))
            described[camera] = randomiser.stage.renderer.describe(camera)
            info = {"K": first.intrinsics.ravel(), "D": np.zeros(5), "R": np.eye(3).ravel()}
            info["P"] = (first.intrinsics @ np.eye(3, 4)).ravel()
            with video_writer(folder / VIDEO.format(camera), randomiser.plan.size) as write:
                for capture in captures(camera):
                    write(capture.rgb)
            if "depth" in self._sensors:
                pngs = (metres_png(each.depth) for each in captures(camera))
                write_depth(folder / DEPTH, camera, frames, pngs, "", info)
            if "lidar" in self._sensors:
                scans = ((flatten(lidar.pose(each.pose)), each.ranges) for each in captures(camera))
                write_scans(folder / LIDAR, camera, times, scans, lidar.angles())
        seen = {
            "cameras": described,
            "camera_fps": float(FPS),
            "record_depth": "depth" in self._sensors,
        }
        cameras = dict.fromkeys(self._cameras, frames)
        return replace(take, meta=take.meta.model_copy(update=seen), cameras=cameras)
