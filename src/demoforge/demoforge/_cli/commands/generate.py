"""`demoforge dataset generate`."""

from typing import Annotated

import typer

from demoforge._cli import options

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
    take: options.TakeFilter = None,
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
    from demoforge._cli.generation_summary import run_generation
    from demoforge._workflows.inputs import open_any
    from demoforge_generate.run.request import Request

    options.check_resume(resume, force, out)
    request = Request(
        takes=take or [],
        task=task,
        robot=robot,
        descriptor=descriptor,
        source_map=source_map,
        algo=algo,
        layout=layout,
        seed=seed,
        episodes=episodes,
        max_attempts=max_attempts,
        keep_failed=keep_failed,
        video=video,
        sensors=("depth",) * record_depth + ("lidar",) * record_lidar,
        video_size=video_size,
        out=out,
        force=force,
        resume=resume,
        scheduler=scheduler,
    )
    run_generation(open_any(dataset), request, workers, json)
