"""Makes many takes from a few."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from demoforge._workflows.arguments import (
    Count,
    PathLike,
    Seed,
    TakeNames,
    Workers,
    check_resume,
    explaining_resume,
    optional_path,
    workflow,
)
from demoforge._workflows.inputs import open_any
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge._workflows.usage import UsageError
from demoforge_core.errors import DemoforgeError
from demoforge_core.task import TaskDescription
from demoforge_core.workers import available_cores
from demoforge_data.checks import load_thresholds
from demoforge_data.dataset.attempts import read_attempts
from demoforge_data.dataset.catalog import find_dataset
from demoforge_data.stats.generation import GenerationSummary
from demoforge_data.stats.layouts import Region
from demoforge_generate.run import dataset as generation
from demoforge_generate.run.request import GenerationRequest, PreparedGeneration, prepare

_ATTEMPTS_TO_START_A_WORKER = 10


@dataclass(frozen=True)
class GenerateResult:
    path: Path
    task: TaskDescription
    summary: GenerationSummary
    skipped: list[str]
    """The source takes that were left out because they were rejected or failed."""
    seed: int
    warnings: list[str]


class AttemptsExhaustedError(DemoforgeError):
    """Generation ran out of attempts before it had enough takes. `result` says how they failed."""

    def __init__(self, message: str, result: GenerateResult) -> None:
        super().__init__(message)
        self.result = result


@workflow
def generate(
    dataset: PathLike = "latest",
    episodes: Count | None = None,
    *,
    takes: TakeNames = (),
    include_failed: bool = False,
    thresholds: PathLike | None = None,
    task: PathLike | None = None,
    robot: PathLike | None = None,
    layout: str = "",
    algo: str | None = None,
    descriptor: PathLike | None = None,
    source_map: PathLike | None = None,
    failures: PathLike | None = None,
    recoveries: Annotated[float, Field(ge=0, le=1)] | None = None,
    seed: Seed | None = None,
    max_attempts: Count | None = None,
    keep_failed: bool = False,
    video: bool = False,
    video_size: str | None = None,
    quality: Literal["fast", "high"] | None = None,
    record_depth: bool = False,
    record_lidar: bool = False,
    workers: Workers | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    force: bool = False,
    resume: bool = False,
    progress: ProgressCallback | None = None,
) -> GenerateResult:
    """Make new demonstrations from a dataset's, in new layouts, through physics.

    What is left out is as the resumed run had it, or else as the task says.

    Args:
        failures: A policy's rollouts. The takes then begin where those got into trouble.
        recoveries: The share of the takes that begin just after a disturbance.

    Raises:
        AttemptsExhaustedError: If `max_attempts` did not give `episodes` successes.
    """
    check_resume(resume, force, out)
    if failures and recoveries:
        raise UsageError("give --failures or --recoveries, not both.")
    sensors = {"depth": record_depth, "lidar": record_lidar}
    request = GenerationRequest(
        takes=[str(take) for take in takes],
        task=str(task) if task else None,
        robot=str(robot) if robot else None,
        descriptor=optional_path(descriptor),
        source_map=optional_path(source_map),
        include_failed=include_failed,
        thresholds=load_thresholds(optional_path(thresholds)),
        algo=algo,
        layout=layout,
        failures=find_dataset(str(failures)) if failures else None,
        recoveries=recoveries,
        seed=seed,
        episodes=episodes,
        max_attempts=max_attempts,
        keep_failed=keep_failed,
        video=video,
        video_size=video_size,
        quality=quality,
        sensors=tuple(name for name, wanted in sensors.items() if wanted),
        out=optional_path(out),
        force=force,
        resume=resume,
        scheduler=scheduler,
    )
    reporter, origin = ProgressReporter(progress), open_any(str(dataset))
    run = prepare(origin, request)
    reporter.warn(run.warnings)
    if run.skipped:
        reporter.say(f"Leaving out {len(run.skipped)} rejected or failed source take(s).")

    def show(attempts: int, successes: int) -> None:
        reporter.update("generating", run.goal.progress(attempts, successes), run.goal.episodes)

    workers = workers or _worthwhile_workers(run)
    try:
        with explaining_resume(origin.path, run.output, reporter):
            generation.generate(run.job, run.goal, run.output, workers, scheduler, show)
    except generation.CapReachedError as error:
        kept = f" {run.output.path} stays as it was." if run.output.replaces else ""
        raise AttemptsExhaustedError(f"{error}{kept}", _result(run, run.output.location)) from None
    return _result(run, run.output.path)


def _worthwhile_workers(run: PreparedGeneration) -> int:
    worthwhile = run.goal.episodes // (1 if run.job.video_size else _ATTEMPTS_TO_START_A_WORKER)
    return max(min(available_cores(), worthwhile), 1)


def _result(run: PreparedGeneration, path: Path) -> GenerateResult:
    job, task = run.job, run.job.recipe.task
    regions = {name: Region.placed(place) for name, place in task.layouts[job.layout].items()}
    names = (source.demo.name for source in job.pool)
    summary = GenerationSummary.of(read_attempts(path), job.layout, regions, names)
    return GenerateResult(path, task, summary, run.skipped, job.seed, run.warnings)
