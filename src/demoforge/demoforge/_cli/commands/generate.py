"""`demoforge dataset generate`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import print_json, print_table
from demoforge_core.text import plain

if TYPE_CHECKING:
    from demoforge._workflows.generate import GenerateResult

_Count = Annotated[int | None, typer.Option(min=1, metavar="N", help="How many takes to make.")]


def generate(
    dataset: options.DatasetArgument = "latest",
    episodes: _Count = None,
    algo: options.Algo = None,
    layout: options.Layout = "",
    workers: options.Workers = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=options.MAX_SEED, metavar="S", help="By default, the task's."),
    ] = None,
    out: options.Out = None,
    force: options.Force = False,
    resume: options.Resume = False,
    failures: Annotated[
        str | None,
        typer.Option(metavar="ROLLOUTS", help="Begin where these, from `evaluate --out`, failed."),
    ] = None,
    recoveries: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, metavar="SHARE", help="Of the takes, recover from a disturbance."
        ),
    ] = None,
    max_attempts: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Stop here. By default, 5 times --episodes, plus 20."
        ),
    ] = None,
    keep_failed: Annotated[
        bool, typer.Option("--keep-failed", help="Keep failures, in the folder failed/.")
    ] = False,
    video: Annotated[
        bool, typer.Option("--video", "--record-images", help="Render the cameras too.")
    ] = False,
    record_depth: Annotated[
        bool, typer.Option("--record-depth", help="The same, with depth.h5.")
    ] = False,
    record_lidar: Annotated[
        bool, typer.Option("--record-lidar", help="The same, with lidar.h5.")
    ] = False,
    video_size: Annotated[
        str | None, typer.Option(metavar="WxH", help="Implies --video. By default 640x360.")
    ] = None,
    quality: Annotated[
        options.RenderQuality | None,
        typer.Option(help="Implies --video. By default fast. High has shadows, and needs OpenGL."),
    ] = None,
    take: options.TakeFilter = None,
    include_failed: Annotated[
        bool, typer.Option("--include-failed", help="Use sources that missed the goal too.")
    ] = False,
    thresholds: options.ThresholdsOption = None,
    task: options.TaskOption = None,
    robot: Annotated[
        str | None, typer.Option(metavar="R", help="Make them for this robot: a name or a path.")
    ] = None,
    descriptor: options.DescriptorOption = None,
    source_map: options.SourceMapOption = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Make new demonstrations from a dataset's, in new layouts, through physics."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import generate as workflow

    try:
        with running_workflow() as progress:
            result = workflow.generate(
                dataset,
                episodes,
                takes=take or (),
                include_failed=include_failed,
                thresholds=thresholds,
                task=task,
                robot=robot,
                layout=layout,
                algo=algo,
                descriptor=descriptor,
                source_map=source_map,
                failures=failures,
                recoveries=recoveries,
                seed=seed,
                max_attempts=max_attempts,
                keep_failed=keep_failed,
                video=video,
                video_size=video_size,
                quality=quality.value if quality else None,
                record_depth=record_depth,
                record_lidar=record_lidar,
                workers=workers,
                scheduler=scheduler,
                out=out,
                force=force,
                resume=resume,
                progress=progress,
            )
    except workflow.AttemptsExhaustedError as error:
        print_generation(error.result, json)
        raise
    print_generation(result, json)


def print_generation(result: "GenerateResult", json: bool = False) -> None:
    summary = result.summary
    if json:
        run = {"skipped": result.skipped, "seed": result.seed, "warnings": result.warnings}
        print_json({"path": result.path} | run | asdict(summary))
        return
    low, high = summary.interval_95
    print(
        f"{summary.successes} of {summary.attempts} attempts succeeded: "
        f"{summary.success_rate:.1%} (95% interval {low:.1%} to {high:.1%}), "
        f"and {summary.first_try_rate:.1%} at the first try."
    )
    described = {
        (arm, number): f" ({subtask.description})"
        for arm, subtasks in result.task.subtasks.items()
        for number, subtask in enumerate(subtasks)
        if subtask.description
    }
    for failure in summary.failures:
        text = described.get((failure.arm, failure.subtask), "")
        where = f"{failure.arm}[{failure.subtask}]{text}"
        print(plain(f"  {failure.count} failed in {where}: {failure.reason}"))
        if failure.example:
            print(plain(f"    For example, {failure.example}."))
    uses = ((name, use.attempts, use.successes) for name, use in summary.sources.items())
    print_table(("source", "attempts", "successes"), uses)
    for each in summary.coverage:
        if (cells := each.position_cells) and (sectors := each.yaw_sectors):
            print(
                f"{each.object} covers {cells.visited} of {cells.cells} cells and "
                f"{sectors.visited} of {sectors.cells} yaw sectors of the {each.layout} layout."
            )
    print(f"The takes are in {plain(result.path)}")
