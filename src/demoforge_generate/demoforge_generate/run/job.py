"""A generation job, which runs attempts in order, in this process or on workers."""

import hashlib
from collections import abc
from dataclasses import dataclass, replace
from datetime import datetime

import mujoco

from demoforge_core.streams.documents import take_index
from demoforge_core.workers import run_in_order
from demoforge_data.dataset.attempts import Attempt
from demoforge_data.dataset.metadata import TakeSummary
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.contents import VECTORS, Take
from demoforge_data.take.vectors.writer import vectors_content
from demoforge_data.video.h264 import Size
from demoforge_generate.algorithms.base import Algorithm
from demoforge_generate.demos.demonstration import Demonstration
from demoforge_generate.demos.pool import SourcePool
from demoforge_generate.demos.reader import DemonstrationReader
from demoforge_generate.recovery.runner import RecoveryRunner
from demoforge_generate.recovery.starts import FailedRollout
from demoforge_generate.run.attempt import AttemptRunner
from demoforge_generate.run.recipe import GenerationRecipe
from demoforge_sim.rendering.gl_context import use_one_thread
from demoforge_sim.rendering.renderer import Quality
from demoforge_sim.rendering.videos import VideoRenderer
from demoforge_sim.synthetic.labelled_scene import LabelledScene
from demoforge_sim.synthetic.plan import RenderPlan
from demoforge_sim.synthetic.scene_randomiser import SceneRandomiser


@dataclass(frozen=True)
class FinishedAttempt:
    attempt: Attempt
    summary: TakeSummary
    files: dict[str, bytes]
    """Those of its take's folder. Empty for a failure that is not kept."""


@dataclass(frozen=True)
class GenerationJob:
    recipe: GenerationRecipe
    pool: SourcePool
    layout: str
    seed: int
    started_at: datetime
    keep_failed: bool = False
    video_size: Size | None = None
    sensors: tuple[str, ...] = ()
    quality: Quality = "fast"
    failures: tuple[FailedRollout, ...] = ()
    recoveries: float = 0.0
    """The share of the attempts that are disturbed, and recover."""

    def run(
        self, numbers: range, saved: DatasetReader, workers: int = 1, scheduler: str | None = None
    ) -> abc.Generator[FinishedAttempt, None, None]:
        """Make those attempts, and yield them in order. Close it to stop the workers.

        Args:
            saved: Holds every earlier success by the time that the next attempt is asked for.
                An algorithm that grows its pool is given them from there, round by round, so the
                pool depends neither on the workers nor on whether the run was resumed.
        """
        algorithm = self.recipe.algorithm()
        if algorithm.grow_pool is Algorithm.grow_pool:
            yield from run_in_order(self, numbers, workers, scheduler)
            return
        job, size = replace(self, pool=self.pool.copy()), algorithm.attempts_per_round
        grower = algorithm()
        for first in range(0, numbers.stop, size):
            successes = self._successes(saved, range(first - size, first))
            with self.recipe.plugin.reporting_errors():
                grower.grow_pool(job.pool, successes)
            remaining = range(max(first, numbers.start), min(first + size, numbers.stop))
            if remaining:
                yield from run_in_order(job, remaining, workers, scheduler)

    def prepare(self) -> "_AttemptWorker":
        use_one_thread()
        return _AttemptWorker(self)

    def runner(self) -> AttemptRunner:
        if self.failures or self.recoveries:
            return RecoveryRunner(self.recipe, self.pool, self.failures, self.recoveries)
        return AttemptRunner(self.recipe, self.pool)

    def fingerprint(self) -> str:
        """Hash what decides each attempt besides the options: the task, sources and user's code."""
        task, scene = self.recipe.task, self.recipe.scene
        digest = hashlib.sha256(f"{mujoco.__version__}{task.model_dump_json()}{scene.xml}".encode())
        digest.update(self.recipe.plugin.source)
        for source in self.pool:
            digest.update(repr((source.demo.name, source.bounds)).encode())
            demo = source.demo
            for table in (demo.target_poses, demo.grippers, demo.object_poses):
                for values in table.values():
                    digest.update((values.round(6) + 0.0).tobytes())
        for failure in self.failures:
            digest.update(failure.states[0].qpos.tobytes())
        return digest.hexdigest()

    def _successes(self, saved: DatasetReader, numbers: range) -> list[Demonstration]:
        """Read the takes of those attempts, named without the time that differs between runs."""
        reader = DemonstrationReader(self.recipe)
        return [
            reader.demonstration(
                saved.stored(name).take(), f"generated/take_{take_index(name):02d}"
            )
            for name in saved.take_names()
            if take_index(name) - 1 in numbers
        ]


class _AttemptWorker:
    def __init__(self, job: GenerationJob) -> None:
        self._job, self._runner = job, job.runner()
        self._randomiser: SceneRandomiser | None = None

    def __call__(self, number: int) -> FinishedAttempt:
        job = self._job
        outcome = self._runner.attempt(job.layout, job.seed, number, job.started_at)
        take = outcome.take
        files = self._files(take) if job.keep_failed or not outcome.attempt.failure else {}
        return FinishedAttempt(
            outcome.attempt, TakeSummary.of(take.meta.take_name, take.meta), files
        )

    def close(self) -> None:
        if self._randomiser:
            self._randomiser.close()

    def _files(self, take: Take) -> dict[str, bytes]:
        job = self._job
        if not job.video_size:
            return {VECTORS: vectors_content(take)}
        if not self._randomiser:
            self._randomiser = SceneRandomiser(
                LabelledScene.of(job.recipe.scene, take), RenderPlan(job.video_size, job.quality)
            )
        return VideoRenderer(self._randomiser, self._randomiser.stage.cameras, job.sensors).files(
            take
        )
