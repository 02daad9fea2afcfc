"""`demoforge dataset generate`."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge_cli import options
from demoforge_cli.output import plain, print_json, print_table, progress_bar, remark
from demoforge_core.errors import DemoforgeError

if TYPE_CHECKING:
    from demoforge_data.stats.generation import GenerationSummary
    from demoforge_generate.job import GenerationJob
    from demoforge_generate.pool import SourcePool
    from demoforge_generate.recipe import Recipe
    from demoforge_generate.run import Goal

_Count = Annotated[int | None, typer.Option(min=1, metavar="N", help="How many takes to make.")]
_VIDEO_SIZE = "640x360"


def generate(
    dataset: options.DatasetArgument = "latest",
    episodes: _Count = None,
    algo: Annotated[str | None, typer.Option(metavar="A", help="By default, the task's.")] = None,
    layout: options.Layout = "",
    workers: options.Workers = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**63 - 1, metavar="S", help="By default, the task's.")
    ] = None,
    out: options.Out = None,
    force: options.Force = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run at --out.")] = False,
    max_attempts: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="By default, 20 and 5 for each episode.")
    ] = None,
    keep_failed: Annotated[
        bool, typer.Option("--keep-failed", help="Keep failures, in the folder failed/.")
    ] = False,
    video: Annotated[bool, typer.Option("--video", help="Render the cameras too.")] = False,
    video_size: Annotated[
        str | None, typer.Option(metavar="WxH", help=f"Implies --video. By default {_VIDEO_SIZE}.")
    ] = None,
    take: options.TakeFilter = None,
    task: options.TaskOption = None,
    robot: Annotated[
        str | None, typer.Option(metavar="R", help="Make them for this robot: a name or a path.")
    ] = None,
    descriptor: options.DescriptorOption = None,
    source_map: options.SourceMapOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Make new demonstrations from a dataset's, in new layouts, through physics."""
    from demoforge_data.catalog import new_path
    from demoforge_data.owner import clear_destination, refuse_overlap
    from demoforge_data.video import Size
    from demoforge_generate.job import GenerationJob
    from demoforge_generate.run import Goal, earlier_options
    from demoforge_sim.renderer import check_gl

    if resume and (force or not out):
        raise typer.BadParameter("--resume needs --out, and does not go with --force.")
    origin, recipe, pool = _sources(dataset, take, task, robot, descriptor, algo, source_map)
    policy, earlier = recipe.task.generation_policy, earlier_options(out) if out and resume else {}
    episodes = episodes or int(earlier.get("episodes", policy.num_trials))
    size = video_size or (_VIDEO_SIZE if video else str(earlier.get("video_size", "")))
    job = GenerationJob(
        recipe,
        pool,
        recipe.task.choose_layout(layout or str(earlier.get("layout", ""))),
        int(earlier.get("seed", policy.seed)) if seed is None else seed,
        datetime.now().astimezone(),
        keep_failed or bool(earlier.get("keep_failed", policy.keep_failed)),
        Size.parse(size) if size else None,
    )
    if size and not scheduler:
        check_gl()
    out = out or new_path(f"{recipe.task.name}-generated")
    refuse_overlap(out, origin)
    if not earlier:
        clear_destination(out, force)
    goal = Goal(episodes, max_attempts or 20 + 5 * episodes, policy.guarantee_success)
    run_generation(job, goal, out, workers, scheduler, json)


def run_generation(
    job: "GenerationJob",
    goal: "Goal",
    out: Path,
    workers: int | None,
    scheduler: str | None = None,
    json: bool = False,
) -> None:
    from demoforge_core.workers import available_cores
    from demoforge_data.attempts import read_attempts
    from demoforge_data.stats.generation import GenerationSummary
    from demoforge_generate import run

    def report() -> None:
        placements = job.recipe.task.layouts[job.layout]
        names = (source.demo.name for source in job.pool)
        summary = GenerationSummary.of(read_attempts(out), job.layout, placements, names)
        if json:
            print_json({"path": out} | asdict(summary))
        else:
            _print_summary(summary, job, out)

    # Starting a worker costs about as much as ten attempts.
    workers = workers or max(min(available_cores(), goal.episodes // 10), 1)
    finished = False
    try:
        with progress_bar() as bar:
            line = bar.add_task(job.recipe.task.name, total=goal.episodes)

            def show(attempts: int, successes: int) -> None:
                bar.update(line, completed=goal.progress(attempts, successes))

            run.generate(job, goal, out, workers, scheduler, show)
        finished = True
    except run.CapReachedError:
        finished = True
        raise
    finally:
        if finished:
            report()
        elif any(out.glob("takes/*")):
            remark(plain(f"The finished takes are kept. Go on with: --out {out} --resume"))


def _sources(
    dataset: str,
    takes: list[str] | None,
    task: str | None,
    robot: str | None,
    descriptor: Path | None,
    algo: str | None,
    source_map: Path | None,
) -> tuple[Path, "Recipe", "SourcePool"]:
    from demoforge_cli.opening import open_any
    from demoforge_data.dataset import Dataset
    from demoforge_generate.reading import load_source_map
    from demoforge_generate.recipe import choose_recipe
    from demoforge_generate.sources import Sources

    origin = open_any(dataset)
    ours = origin if isinstance(origin, Dataset) else None
    names = options.selection(takes).names(ours) if ours else takes or origin.take_names()
    recipe = choose_recipe(ours, task, robot, descriptor, algo)
    sources = Sources(origin, recipe, load_source_map(source_map))
    loaded = sources.load(names)
    if loaded.unfit:
        lines = [f"\n  {plain(name)}: {plain(why)}" for name, why in loaded.unfit.items()]
        raise DemoforgeError(
            f"{len(lines)} of {len(names)} source take(s) do not fit. "
            f"Mend that, reject them, or choose others with --take.{''.join(lines[:10])}"
        )
    if not loaded.spans:
        raise DemoforgeError(f"{origin.path} has no kept, successful take to generate from.")
    if loaded.skipped:
        remark(f"Leaving out {len(loaded.skipped)} rejected or failed source take(s).")
    return origin.path, recipe, sources.pool


def _print_summary(summary: "GenerationSummary", job: "GenerationJob", out: Path) -> None:
    low, high = summary.interval_95
    print(
        f"{summary.successes} of {summary.attempts} attempts succeeded: "
        f"{summary.success_rate:.1%} (95% interval {low:.1%} to {high:.1%})."
    )
    for failure in summary.failures:
        text = job.recipe.task.subtasks[failure.arm][failure.subtask].description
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
    print(f"The takes are in {plain(out)}")
