"""Fills a dataset with the first successes of a job, in the order of its attempts."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import take_index
from demoforge_core.workers import run_in_order
from demoforge_data.dataset.attempts import append_attempt, keep_attempts, read_attempts
from demoforge_data.dataset.metadata import METADATA
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import Dataset
from demoforge_data.files.confinement import confined
from demoforge_data.take.meta import Record
from demoforge_data.take.writer import save_files
from demoforge_generate.run.job import Finished, GenerationJob

FAILED = "failed"
"""The folder of the failures that are kept, which is a dataset too."""
_KIND = "generated"
_MAY_CHANGE = {"episodes", "max_attempts"}


@dataclass(frozen=True)
class Goal:
    episodes: int
    max_attempts: int
    counts_successes: bool = True

    def progress(self, attempts: int, successes: int) -> int:
        return successes if self.counts_successes else attempts


class Settings(Record):
    """A run's, as its dataset's provenance holds them."""

    episodes: int
    max_attempts: int = 0
    seed: int
    keep_failed: int
    layout: str = ""
    video_size: str = ""
    sensors: str = ""
    algo: str = ""
    robot: str = ""
    task_and_sources: str = ""

    @classmethod
    def of(cls, job: GenerationJob, goal: Goal) -> "Settings":
        return cls(
            episodes=goal.episodes,
            max_attempts=goal.max_attempts,
            seed=job.seed,
            keep_failed=int(job.keep_failed),
            layout=job.layout,
            video_size=str(job.video_size or ""),
            sensors=" ".join(job.sensors),
            algo=job.recipe.task.algo,
            robot=job.recipe.task.robot.name,
            task_and_sources=job.fingerprint(),
        )


class CapReachedError(DemoforgeError):
    pass


def earlier_settings(out: Path) -> Settings | None:
    """Those of the run that made `out`, if one has begun there."""
    if not (dataset := Dataset(out)).has_metadata():
        return None
    metadata = dataset.metadata()
    if metadata.kind != _KIND:
        raise DemoforgeError(f"{out} was not generated, so it cannot be resumed.")
    return parse(Settings, metadata.provenance, f"{out / METADATA}, provenance")


def refuse_changes(out: Path, job: GenerationJob, goal: Goal) -> None:
    now = Settings.of(job, goal)
    for key, was in earlier_settings(out) or now:
        if key not in _MAY_CHANGE and was != getattr(now, key):
            what = f"{key} {was!r}, not {getattr(now, key)!r}"
            if key == "task_and_sources":
                what = "another task, other sources or another version of MuJoCo"
            raise DemoforgeError(
                f"{out} was begun with {what}. Resume it as it was begun, or name a new folder."
            )


def generate(
    job: GenerationJob,
    goal: Goal,
    out: Path,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] = lambda attempts, successes: None,
) -> None:
    """If `out` holds an earlier run of this job, it goes on from there."""
    refuse_changes(out, job, goal)
    settings = Settings.of(job, goal).model_dump()
    with ExitStack() as stack:

        def own(path: Path) -> DatasetOwner:
            owner = DatasetOwner(path, job.recipe.task.name, _KIND, "generating", **settings)
            stack.enter_context(owner)
            owner.restate(**settings)
            owner.dataset.assets.add(job.recipe.scene.files.values())
            return owner

        kept = own(out)
        failed = own(confined(out, FAILED)) if job.keep_failed else None
        job = replace(job, started_at=kept.dataset.metadata().created)
        attempts, successes = _done(kept.dataset)
        numbers = range(attempts, goal.max_attempts)
        results = stack.enter_context(closing(run_in_order(job, numbers, workers, scheduler)))
        progress(attempts, successes)
        while goal.progress(attempts, successes) < goal.episodes:
            if (finished := next(results, None)) is None:
                raise CapReachedError(
                    f"only {successes} of {attempts} attempts succeeded, and that is the cap. "
                    "Mend the task, or go on with --resume and a higher --max-attempts."
                )
            if owner := failed if finished.attempt.failure else kept:
                _save(owner, finished)
            append_attempt(out, finished.attempt)
            attempts, successes = attempts + 1, successes + (not finished.attempt.failure)
            progress(attempts, successes)
        if not successes:
            raise CapReachedError(f"none of {attempts} attempts succeeded. Mend the task.")


def _done(dataset: Dataset) -> tuple[int, int]:
    """The attempts that need not be made again, and their successes."""
    present, attempts, successes = set(map(take_index, dataset.take_names())), 0, 0
    for attempt in read_attempts(dataset.path):
        if attempt.number != attempts or not (attempt.failure or attempts + 1 in present):
            break
        attempts, successes = attempts + 1, successes + (not attempt.failure)
    keep_attempts(dataset.path, attempts)
    return attempts, successes


def _save(owner: DatasetOwner, finished: Finished) -> None:
    """It is there already if a run was killed between saving a take and noting its attempt."""
    if not owner.dataset.take_folder(finished.summary.name).exists():
        save_files(owner.dataset, finished.summary.name, finished.files)
        owner.note_in_bulk(finished.summary)
