"""Fills a dataset with the first successes of a job, in the order of its attempts."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import take_index
from demoforge_data.dataset.attempts import FAILED, append_attempt, keep_attempts, read_attempts
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.metadata import METADATA
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.confinement import confined
from demoforge_data.take.meta import Record
from demoforge_data.take.writer import save_files
from demoforge_generate.run.job import FinishedAttempt, GenerationJob
from demoforge_sim.rendering.renderer import Quality

_KIND = "generated"
_MAY_CHANGE = {"episodes", "max_attempts"}
_DIGESTS = {
    "task_and_sources": "another task, other sources or failures, or another version of MuJoCo"
}


@dataclass(frozen=True)
class GenerationGoal:
    episodes: int
    max_attempts: int
    counts_successes: bool = True

    def progress(self, attempts: int, successes: int) -> int:
        return successes if self.counts_successes else attempts


class GenerationSettings(Record):
    """The settings of a run, as its dataset's provenance holds them."""

    episodes: int
    max_attempts: int = 0
    seed: int
    keep_failed: int
    layout: str = ""
    video_size: str = ""
    sensors: str = ""
    quality: Quality = "fast"
    recoveries: str = ""
    algo: str = ""
    robot: str = ""
    task_and_sources: str = ""

    @classmethod
    def of(cls, job: GenerationJob, goal: GenerationGoal) -> "GenerationSettings":
        return cls(
            episodes=goal.episodes,
            max_attempts=goal.max_attempts,
            seed=job.seed,
            keep_failed=int(job.keep_failed),
            layout=job.layout,
            video_size=str(job.video_size or ""),
            sensors=" ".join(job.sensors),
            quality=job.quality,
            recoveries=str(job.recoveries or ""),
            algo=job.recipe.task.algo,
            robot=job.recipe.task.robot.name,
            task_and_sources=job.fingerprint(),
        )


class CapReachedError(DemoforgeError):
    """The attempts ran out before the goal was met."""


def earlier_settings(output: DatasetOutput) -> GenerationSettings | None:
    """Read the settings of the run that is being resumed, if one is."""
    if not output.resumes:
        return None
    metadata = DatasetReader(output.location).metadata()
    if metadata.kind != _KIND:
        raise DemoforgeError(f"{output.location} was not generated, so it cannot be resumed.")
    return parse(
        GenerationSettings, metadata.provenance, f"{output.location / METADATA}, provenance"
    )


def refuse_changes(output: DatasetOutput, job: GenerationJob, goal: GenerationGoal) -> None:
    if earlier := earlier_settings(output):
        now = GenerationSettings.of(job, goal).model_dump(exclude=_MAY_CHANGE)
        output.refuse_changes(earlier.model_dump(), now, _DIGESTS)


def generate(
    job: GenerationJob,
    goal: GenerationGoal,
    output: DatasetOutput,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] = lambda attempts, successes: None,
) -> None:
    """Make attempts until the goal is met. A resumed run goes on from its last attempt."""
    settings = GenerationSettings.of(job, goal).model_dump()
    with ExitStack() as stack:
        task = job.recipe.task.name
        kept = stack.enter_context(output.owned(task, _KIND, provenance=settings))
        out, failed = kept.dataset.path, None
        if job.keep_failed:
            failed = stack.enter_context(
                DatasetOwner(confined(out, FAILED), task, _KIND, "generating", provenance=settings)
            )
        for each in filter(None, (kept, failed)):
            each.restate(**settings)
            each.dataset.assets.add(job.recipe.scene.files.values())
        job = replace(job, started_at=kept.dataset.metadata().created)
        attempts, successes = _count_done(kept.dataset)
        numbers = range(attempts, goal.max_attempts)
        results = stack.enter_context(closing(job.run(numbers, kept.dataset, workers, scheduler)))
        progress(attempts, successes)
        while goal.progress(attempts, successes) < goal.episodes:
            if (finished := next(results, None)) is None:
                raise CapReachedError(
                    f"only {successes} of {attempts} attempts succeeded, and that is the cap. "
                    "Mend the task, or go on with --resume and a higher --max-attempts."
                )
            owner = failed if finished.attempt.failure else kept
            if owner:
                _save(owner, finished)
            append_attempt(out, finished.attempt)
            attempts += 1
            if not finished.attempt.failure:
                successes += 1
            progress(attempts, successes)
        if not successes:
            raise CapReachedError(f"none of {attempts} attempts succeeded. Mend the task.")


def _count_done(dataset: DatasetReader) -> tuple[int, int]:
    """Count the attempts that need not be made again, and their successes."""
    present, attempts, successes = set(map(take_index, dataset.take_names())), 0, 0
    for attempt in read_attempts(dataset.path):
        if attempt.number != attempts or not (attempt.failure or attempts + 1 in present):
            break
        attempts += 1
        if not attempt.failure:
            successes += 1
    keep_attempts(dataset.path, attempts)
    return attempts, successes


def _save(owner: DatasetOwner, finished: FinishedAttempt) -> None:
    """Save a take, unless a run was killed between saving it and noting its attempt."""
    if not owner.dataset.take_folder(finished.summary.name).exists():
        save_files(owner.dataset, finished.summary.name, finished.files)
        owner.note_in_bulk(finished.summary)
