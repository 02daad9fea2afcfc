"""Runs a generation with a progress bar, and prints its summary. Import it inside a command."""

from dataclasses import asdict
from pathlib import Path

from demoforge._cli.options import how_to_resume
from demoforge._cli.output import plain, print_json, print_table, progress_bar, remark
from demoforge_core.workers import available_cores
from demoforge_data.dataset.attempts import read_attempts
from demoforge_data.dataset.foreign import Source
from demoforge_data.dataset.owner import clear_destination
from demoforge_data.dataset.reader import Dataset
from demoforge_data.stats.generation import GenerationSummary
from demoforge_data.stats.layouts import Region
from demoforge_generate.run.dataset import CapReachedError, generate
from demoforge_generate.run.request import Prepared, Request, prepare

_ATTEMPTS_TO_START_A_WORKER = 10


def run_generation(
    origin: Dataset | Source, request: Request, workers: int | None = None, json: bool = False
) -> Path:
    run = prepare(origin, request)
    if run.skipped:
        remark(f"Leaving out {len(run.skipped)} rejected or failed source take(s).")
    if not run.resumes:
        clear_destination(run.out, request.force)
    try:
        with progress_bar() as bar:
            line = bar.add_task(run.job.recipe.task.name, total=run.goal.episodes)

            def show(attempts: int, successes: int) -> None:
                bar.update(line, completed=run.goal.progress(attempts, successes))

            generate(run.job, run.goal, run.out, workers or _workers(run), request.scheduler, show)
    except CapReachedError:
        _report(run, json)
        raise
    except BaseException:
        if any(run.out.glob("takes/*")):
            remark(how_to_resume(origin.path, run.out))
        raise
    _report(run, json)
    return run.out


def _workers(run: Prepared) -> int:
    worthwhile = run.goal.episodes // (1 if run.job.video_size else _ATTEMPTS_TO_START_A_WORKER)
    return max(min(available_cores(), worthwhile), 1)


def _report(run: Prepared, json: bool) -> None:
    job, task = run.job, run.job.recipe.task
    regions = {name: Region.placed(place) for name, place in task.layouts[job.layout].items()}
    names = (source.demo.name for source in job.pool)
    summary = GenerationSummary.of(read_attempts(run.out), job.layout, regions, names)
    if json:
        print_json({"path": run.out, "skipped": run.skipped} | asdict(summary))
        return
    low, high = summary.interval_95
    print(
        f"{summary.successes} of {summary.attempts} attempts succeeded: "
        f"{summary.success_rate:.1%} (95% interval {low:.1%} to {high:.1%})."
    )
    described = {
        (arm, number): subtask.description
        for arm, subtasks in task.subtasks.items()
        for number, subtask in enumerate(subtasks)
    }
    for failure in summary.failures:
        text = described.get((failure.arm, failure.subtask))
        where = f"{failure.arm}[{failure.subtask}]" + f" ({text})" * bool(text)
        print(plain(f"  {failure.count} failed in {where}: {failure.reason}"))
    uses = ((name, use.attempts, use.successes) for name, use in summary.sources.items())
    print_table(("source", "attempts", "successes"), uses)
    for each in summary.coverage:
        if (cells := each.position_cells) and (sectors := each.yaw_sectors):
            print(
                f"{each.object} covers {cells.visited} of {cells.cells} cells and "
                f"{sectors.visited} of {sectors.cells} yaw sectors of the {each.layout} layout."
            )
    print(f"The takes are in {plain(run.out)}")
