"""`demoforge evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import print_json, print_table
from demoforge_core.text import plain


def evaluate(
    checkpoint: Annotated[
        str, typer.Argument(metavar="POLICY", help="A policy's folder, or module:callable.")
    ],
    task: Annotated[
        str | None, typer.Option(metavar="T", help="By default, the one that it was trained on.")
    ] = None,
    robot: options.Robot = "",
    layout: options.Layout = "",
    episodes: Annotated[int, typer.Option(min=1, metavar="N", help="How many rollouts.")] = 50,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0, max=options.MAX_SEED, metavar="S", help="By default, one that no take used."
        ),
    ] = None,
    max_seconds: Annotated[
        float | None,
        typer.Option(
            min=0.1,
            max=3600,
            metavar="SECONDS",
            help="Simulated time for an episode. By default 30, or more after long takes.",
        ),
    ] = None,
    like: Annotated[
        Path | None,
        options.path_option(metavar="EXPORT", help="Observe and act as in this export of ours."),
    ] = None,
    config: Annotated[
        str | None,
        typer.Option(metavar="YAML", help="Observe and act as these export settings say."),
    ] = None,
    python: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="The Python that has LeRobot, if not this one."),
    ] = None,
    render: Annotated[
        str | None,
        typer.Option(metavar="NAME|YAML", help="A render config: other looks, and added cameras."),
    ] = None,
    quality: Annotated[
        options.RenderQuality, typer.Option(help="The renderer that the policy looks through.")
    ] = options.RenderQuality.fast,
    workers: options.Workers = None,
    out: Annotated[
        Path | None, options.path_option(metavar="DIR", help="Keep the rollouts as takes, here.")
    ] = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Measure how often a policy succeeds in new layouts."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import evaluate as workflow

    with running_workflow() as progress:
        result = workflow.evaluate(
            checkpoint,
            episodes,
            task=task,
            robot=robot,
            layout=layout,
            seed=seed,
            max_seconds=max_seconds,
            like=like,
            config=config,
            python=python,
            render=render,
            quality=quality.value,
            workers=workers,
            out=out,
            force=force,
            progress=progress,
        )
    if json:
        print_json(asdict(result))
        return
    low, high = result.interval_95
    print(
        f"{result.successes} of {episodes} episodes of {result.task} ({result.layout}) "
        f"succeeded: {result.success_rate:.1%} (95% interval {low:.1%} to {high:.1%})."
    )
    if result.by_instruction:
        rows = (
            (each.instruction, f"{each.successes} of {each.episodes}", f"{each.success_rate:.0%}")
            for each in result.by_instruction
        )
        print_table(("instruction", "succeeded", "rate"), rows)
    if out:
        print(f"The rollouts are in {plain(out)}")
