"""What a worker is given, and what it gives back."""

from collections.abc import Iterator
from dataclasses import dataclass

from demoforge_core.geometry.poses import Array
from demoforge_core.plugins import Plugin
from demoforge_core.streams.series import StateStream
from demoforge_data.dataset.synthetic_images import RGB
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import FPS
from demoforge_sim.rendering.gl_context import use_one_thread
from demoforge_sim.rendering.videos import VideoRenderer
from demoforge_sim.synthetic.capture import Capture
from demoforge_sim.synthetic.labelled_scene import LabelledScene
from demoforge_sim.synthetic.plan import RenderPlan
from demoforge_sim.synthetic.scene_randomiser import SceneRandomiser, TakeVariant
from demoforge_sim.synthetic.writers import WRITERS, encode


@dataclass(frozen=True)
class StillsPiece:
    """Some frames of a take."""

    scene: str
    variant: TakeVariant
    frames: list[int]
    states: Array
    """For each frame, the state of the one before it and its own."""


@dataclass(frozen=True)
class VideoPiece:
    """A whole take, which has its new name already."""

    scene: str
    variant: TakeVariant
    take: Take
    state: StateStream


@dataclass(frozen=True)
class RenderedFiles:
    files: dict[str, bytes]
    driver: str


@dataclass(frozen=True)
class RenderJob:
    settings: dict[str, LabelledScene]
    """By scene key."""
    plan: RenderPlan
    cameras: tuple[str, ...]
    writers: tuple[Plugin, ...]
    classes: tuple[str, ...]
    jpeg: bool

    def prepare(self) -> "_RenderWorker":
        use_one_thread()
        return _RenderWorker(self)


def stem(take: str, variant: int, frame: int, camera: str) -> str:
    """Name a capture's file in each writer's folder, without its suffix."""
    return f"{take}_v{variant}_{frame:06d}_{camera}"


class _RenderWorker:
    def __init__(self, job: RenderJob) -> None:
        self._job = job
        self._writers = [(plugin, plugin.load(WRITERS)) for plugin in job.writers]
        self._randomisers: dict[str, SceneRandomiser] = {}

    def __call__(self, piece: StillsPiece | VideoPiece) -> RenderedFiles:
        job = self._job
        if piece.scene not in self._randomisers:
            self.close()
            self._randomisers[piece.scene] = SceneRandomiser(job.settings[piece.scene], job.plan)
        randomiser = self._randomisers[piece.scene]
        if isinstance(piece, VideoPiece):
            videos = VideoRenderer(randomiser, job.cameras, [writer.name for writer in job.writers])
            files = videos.files(piece.take, piece.variant, piece.state)
        else:
            files = dict(self._stills(randomiser, piece))
        return RenderedFiles(files, randomiser.stage.renderer.driver)

    def close(self) -> None:
        while self._randomisers:
            self._randomisers.popitem()[1].close()

    def _stills(
        self, randomiser: SceneRandomiser, piece: StillsPiece
    ) -> Iterator[tuple[str, bytes]]:
        job, take, variant = self._job, piece.variant.take, piece.variant.number
        for frame, (before, now) in zip(piece.frames, piece.states, strict=True):
            randomiser.set(piece.variant, frame, now)
            for camera in job.cameras:
                where = camera, take, variant, frame, frame / FPS
                capture = Capture(
                    randomiser.stage, *where, job.plan.lidar, (before, now), job.classes
                )
                for plugin, write in self._writers:
                    with plugin.reporting_errors():
                        suffix, content = encode(write(capture), job.jpeg and plugin.name == RGB)
                    yield f"{plugin.name}/{stem(take, variant, frame, camera)}{suffix}", content
