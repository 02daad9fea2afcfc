"""Fills a dataset with the first successes of a job, in the order of its attempts."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from demoforge_core.documents import take_index
from demoforge_core.errors import DemoforgeError
from demoforge_core.workers import run_in_order
from demoforge_data.attempts import append_attempt, keep_attempts, read_attempts
from demoforge_data.dataset import Dataset
from demoforge_data.durable import staged
from demoforge_data.owner import DatasetOwner
from demoforge_generate.job import Finished, GenerationJob

FAILED = "failed"
"""The folder of the failures that are kept, which is a dataset too."""
_KIND = "generated"


@dataclass(frozen=True)
class Goal:
    episodes: int
    max_attempts: int
    counts_successes: bool = True

    def progress(self, attempts: int, successes: int) -> int:
        return successes if self.counts_successes else attempts


class CapReachedError(DemoforgeError):
    pass


def earlier_options(out: Path) -> dict[str, str | int]:
    """Those of the run that made `out`, if one has begun there."""
    if not (dataset := Dataset(out)).has_metadata():
        return {}
    metadata = dataset.metadata()
    if metadata.kind != _KIND:
        raise DemoforgeError(f"{out} was not generated, so it cannot be resumed.")
    return metadata.provenance


def generate(
    job: GenerationJob,
    goal: Goal,
    out: Path,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] = lambda attempts, successes: None,
) -> None:
    """If `out` holds an earlier run of this job, it goes on from there."""
    options = _options(job)
    if earlier := earlier_options(out):
        _refuse_changes(out, earlier, options)
    task, assets = job.recipe.task.name, job.recipe.scene.files.values()
    with ExitStack() as stack:

        def own(path: Path) -> DatasetOwner:
            owner = stack.enter_context(
                DatasetOwner(path, task, _KIND, "generating", episodes=goal.episodes, **options)
            )
            owner.dataset.assets.add(assets)
            return owner

        kept = own(out)
        failed = own(out / FAILED) if job.keep_failed else None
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


def _options(job: GenerationJob) -> dict[str, str | int]:
    return {
        "algo": job.recipe.task.algo,
        "robot": job.recipe.task.robot.name,
        "layout": job.layout,
        "seed": job.seed,
        "keep_failed": int(job.keep_failed),
        "video_size": str(job.video_size or ""),
        "task_and_sources": job.fingerprint(),
    }


def _refuse_changes(out: Path, earlier: dict[str, str | int], now: dict[str, str | int]) -> None:
    for key, value in now.items():
        if earlier.get(key) != value:
            raise DemoforgeError(
                f"{out} was begun with {key} {earlier.get(key)!r}, not {value!r}. "
                "Resume it as it was begun, or name a new folder."
            )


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
    if not (folder := owner.dataset.take_folder(finished.summary.name)).exists():
        with staged(folder) as partial:
            partial.mkdir()
            for name, content in finished.files.items():
                (partial / name).write_bytes(content)
        owner.note_in_bulk(finished.summary)
