"""What a worker is given, and what it gives back."""

import hashlib
from dataclasses import dataclass
from datetime import datetime

import mujoco

from demoforge_data.dataset.attempts import Attempt
from demoforge_data.dataset.metadata import TakeSummary
from demoforge_data.take.contents import VECTORS, Take
from demoforge_data.take.vectors.writer import vectors_content
from demoforge_data.video.h264 import Size
from demoforge_generate.demos.pool import SourcePool
from demoforge_generate.run.attempt import Generator
from demoforge_generate.run.recipe import Recipe
from demoforge_sim.rendering.gl_context import use_one_thread
from demoforge_sim.rendering.videos import Crew
from demoforge_sim.synthetic.labelled_scene import Setting
from demoforge_sim.synthetic.plan import Plan
from demoforge_sim.synthetic.scene_randomiser import Director


@dataclass(frozen=True)
class Finished:
    attempt: Attempt
    summary: TakeSummary
    files: dict[str, bytes]
    """Those of its take's folder. None for a failure that is not kept."""


@dataclass(frozen=True)
class GenerationJob:
    recipe: Recipe
    pool: SourcePool
    layout: str
    seed: int
    started_at: datetime
    keep_failed: bool = False
    video_size: Size | None = None
    sensors: tuple[str, ...] = ()

    def prepare(self) -> "_Worker":
        use_one_thread()
        return _Worker(self)

    def fingerprint(self) -> str:
        """Of the task and the sources: what else, besides the options, decides each attempt."""
        task, scene = self.recipe.task, self.recipe.scene
        digest = hashlib.sha256(f"{mujoco.__version__}{task.model_dump_json()}{scene.xml}".encode())
        for source in self.pool:
            digest.update(repr((source.demo.name, source.bounds)).encode())
            demo = source.demo
            for table in (demo.target_poses, demo.grippers, demo.object_poses):
                for values in table.values():
                    digest.update((values.round(6) + 0.0).tobytes())
        return digest.hexdigest()


class _Worker:
    def __init__(self, job: GenerationJob) -> None:
        self._job, self._generator = job, Generator(job.recipe, job.pool)
        self._director: Director | None = None

    def __call__(self, number: int) -> Finished:
        job = self._job
        outcome = self._generator.attempt(job.layout, job.seed, number, job.started_at)
        take = outcome.take
        files = self._files(take) if job.keep_failed or not outcome.attempt.failure else {}
        return Finished(outcome.attempt, TakeSummary.of(take.meta.take_name, take.meta), files)

    def close(self) -> None:
        if self._director:
            self._director.close()

    def _files(self, take: Take) -> dict[str, bytes]:
        job = self._job
        if not job.video_size:
            return {VECTORS: vectors_content(take)}
        if not self._director:
            self._director = Director(Setting.of(job.recipe.scene, take), Plan(job.video_size))
        return Crew(self._director, self._director.stage.cameras, job.sensors).files(take)
