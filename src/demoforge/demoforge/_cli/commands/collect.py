"""`demoforge dataset collect`."""

from dataclasses import asdict
from typing import Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import print_json, remark
from demoforge_core.text import plain


def collect(
    task: options.TaskArgument,
    takes: options.Takes,
    robot: options.Robot = "",
    layout: options.Layout = "",
    seed: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=options.MAX_SEED,
            metavar="S",
            help="Seeds layouts and motion. By default, 0.",
        ),
    ] = None,
    imperfect: Annotated[
        bool, typer.Option("--imperfect", help="Shake, grasp askew, and at times miss or drop.")
    ] = False,
    keep_failed: Annotated[
        bool, typer.Option("--keep-failed", help="Keep failures, in the folder failed/.")
    ] = False,
    workers: options.Workers = None,
    out: options.Out = None,
    force: options.Force = False,
    no_video: options.NoVideo = False,
    video_size: Annotated[str, typer.Option(metavar="WxH", help="In pixels.")] = "1280x720",
    json: options.Json = False,
) -> None:
    """Record scripted takes in one process, faster than real time."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import collect as workflow

    with running_workflow() as progress:
        result = workflow.collect(
            task,
            takes,
            robot=robot,
            layout=layout,
            seed=seed or 0,
            imperfect=imperfect,
            keep_failed=keep_failed,
            workers=workers,
            video=not no_video,
            video_size=video_size,
            out=out,
            force=force,
            progress=progress,
        )
    if seed is None:
        remark("The seed was 0, as by default. For other takes than these, give another --seed.")
    counts = {"attempts": result.attempts, "successes": result.successes}
    if json:
        rate = result.successes / result.attempts
        failures = [{"attempt": n, **asdict(each)} for n, each in result.failures.items()]
        outcome = {"success_rate": rate, "seed": seed or 0, "failures": failures}
        print_json({"path": result.path, **counts, **outcome})
    else:
        made = f"{result.successes} scripted take(s) from {result.attempts} attempt(s)"
        print(f"{made} are in {plain(result.path)}")
