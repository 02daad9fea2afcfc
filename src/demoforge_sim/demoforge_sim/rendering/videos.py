"""Renders a take's videos from its recorded states, on an exact grid."""

import tempfile
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array, flatten
from demoforge_core.streams.series import FrameStream, StateStream, frame_times
from demoforge_core.task.cameras import refuse_other_size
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
    labelled = LabelledScene.of(scene, take)
    refuse_other_size(labelled.calibrated, size)
    with closing(SceneRandomiser(labelled, RenderPlan(size))) as randomiser:
        return VideoRenderer(randomiser, randomiser.stage.cameras).write_videos(take, folder)


class VideoRenderer:
    def __init__(
        self, randomiser: SceneRandomiser, cameras: Sequence[str], sensors: Collection[str] = ()
    ) -> None:
        self._randomiser, self._cameras, self._sensors = randomiser, cameras, sensors

    def files(
        self, take: Take, variant: TakeVariant | None = None, state: StateStream | None = None
    ) -> dict[str, bytes]:
        """Render the files of a take's whole folder, for a worker to send home."""
        try:
            with tempfile.TemporaryDirectory() as name:
                take = self.write_videos(take, Path(name), variant, state)
                files = {path.name: path.read_bytes() for path in Path(name).iterdir()}
        except OSError as error:
            raise DemoforgeError(
                f"a take was not written in {tempfile.gettempdir()}: {error}"
            ) from None
        return files | {VECTORS: vectors_content(take)}

    def write_videos(
        self,
        take: Take,
        folder: Path,
        variant: TakeVariant | None = None,
        state: StateStream | None = None,
    ) -> Take:
        """Write a take's videos into a folder. Each frame shows the state nearest to its time.

        Args:
            state: By default, the take's simulator state.
        """
        if state is None:
            assert take.sim
            state = take.sim.state
        variant = variant or TakeVariant.of(take.meta.take_name, 0, state)
        times = frame_times(state.t[-1], FPS)
        stamps = take.meta.started_at.timestamp() + times
        frames = FrameStream(times, np.arange(len(times), dtype=float), stamps)
        states, described = state.qpos[state.nearest(times)], {}
        for camera in self._cameras:
            self._randomiser.set(variant, 0, states[0])
            described[camera] = self._randomiser.stage.renderer.describe(camera)
            self._write_camera(partial(self._captures, camera, variant, states), frames, folder)
        seen = {
            "cameras": described,
            "camera_fps": float(FPS),
            "record_depth": "depth" in self._sensors,
        }
        cameras = dict.fromkeys(self._cameras, frames)
        return replace(take, meta=take.meta.model_copy(update=seen), cameras=cameras)

    def _captures(self, camera: str, variant: TakeVariant, states: Array) -> Iterator[Capture]:
        stage, lidar = self._randomiser.stage, self._randomiser.plan.lidar
        for frame, now in enumerate(states):
            self._randomiser.set(variant, frame, now)
            where = camera, variant.take, variant.number, frame, frame / FPS
            yield Capture(stage, *where, lidar, (states[max(frame - 1, 0)], now))

    def _write_camera(
        self, captures: Callable[[], Iterator[Capture]], frames: FrameStream, folder: Path
    ) -> None:
        first, plan = next(captures()), self._randomiser.plan
        camera, matrix, lidar = first.camera, first.intrinsics, plan.lidar
        with video_writer(folder / VIDEO.format(camera), plan.size) as write:

            def filmed() -> Iterator[Capture]:
                for capture in captures():
                    write(capture.rgb)
                    yield capture

            if "depth" in self._sensors:
                info = {"K": matrix.ravel(), "D": np.array(first.distortion.coefficients)}
                info |= {"R": np.eye(3).ravel(), "P": (matrix @ np.eye(3, 4)).ravel()}
                pngs = (metres_png(each.depth) for each in filmed())
                write_depth(folder / DEPTH, camera, frames, pngs, "", info)
            else:
                deque(filmed(), maxlen=0)
        if "lidar" in self._sensors:
            scans = ((flatten(lidar.pose(each.pose)), each.ranges) for each in captures())
            write_scans(folder / LIDAR, camera, frames.t, scans, lidar.angles())
