"""What a worker is given, and what it gives back."""

from collections.abc import Iterator
from dataclasses import dataclass

from demoforge_core.geometry.poses import Array
from demoforge_data.dataset.synthetic_images import RGB
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import FPS
from demoforge_sim.rendering.gl_context import use_one_thread
from demoforge_sim.rendering.videos import Crew
from demoforge_sim.synthetic.capture import Capture
from demoforge_sim.synthetic.labelled_scene import Setting
from demoforge_sim.synthetic.plan import Plan
from demoforge_sim.synthetic.plugins import Choice
from demoforge_sim.synthetic.scene_randomiser import Director, Shoot
from demoforge_sim.synthetic.writers import WRITERS, encode


@dataclass(frozen=True)
class Stills:
    """Some frames of a take."""

    scene: str
    shoot: Shoot
    frames: list[int]
    qpos: Array


@dataclass(frozen=True)
class Movie:
    """A whole take, which has its new name already."""

    scene: str
    shoot: Shoot
    take: Take


@dataclass(frozen=True)
class Delivery:
    files: dict[str, bytes]
    driver: str


@dataclass(frozen=True)
class RenderJob:
    settings: dict[str, Setting]
    """By scene key."""
    plan: Plan
    cameras: tuple[str, ...]
    writers: tuple[Choice, ...]
    classes: tuple[str, ...]
    jpeg: bool

    def prepare(self) -> "_Worker":
        use_one_thread()
        return _Worker(self)


def stem(take: str, variant: int, frame: int, camera: str) -> str:
    """Of a capture's file in each folder."""
    return f"{take}_v{variant}_{frame:06d}_{camera}"


class _Worker:
    def __init__(self, job: RenderJob) -> None:
        self._job = job
        self._writers = [(choice, choice.find(WRITERS)) for choice in job.writers]
        self._directors: dict[str, Director] = {}

    def __call__(self, piece: Stills | Movie) -> Delivery:
        job = self._job
        if piece.scene not in self._directors:
            self.close()
            self._directors[piece.scene] = Director(job.settings[piece.scene], job.plan)
        director = self._directors[piece.scene]
        if isinstance(piece, Movie):
            crew = Crew(director, job.cameras, [writer.name for writer in job.writers])
            files = crew.files(piece.take, piece.shoot)
        else:
            files = dict(self._stills(director, piece))
        return Delivery(files, director.stage.renderer.driver)

    def close(self) -> None:
        while self._directors:
            self._directors.popitem()[1].close()

    def _stills(self, director: Director, piece: Stills) -> Iterator[tuple[str, bytes]]:
        job, take, variant = self._job, piece.shoot.take, piece.shoot.variant
        for frame, qpos in zip(piece.frames, piece.qpos, strict=True):
            director.set(piece.shoot, frame, qpos)
            for camera in job.cameras:
                where = camera, take, variant, frame, frame / FPS
                capture = Capture(director.stage, *where, job.plan.lidar, job.classes)
                for choice, write in self._writers:
                    with choice.blamed():
                        suffix, content = encode(write(capture), job.jpeg and choice.name == RGB)
                    yield f"{choice.name}/{stem(take, variant, frame, camera)}{suffix}", content
