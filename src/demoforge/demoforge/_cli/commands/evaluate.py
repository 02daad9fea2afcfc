"""`demoforge evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import print_json, print_table
from demoforge_core.text import plain

if TYPE_CHECKING:
    from demoforge_learn.evaluation.rollouts import FailedEpisode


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
    render_config: Annotated[
        str | None,
        typer.Option(metavar="NAME|YAML", help="A render config: other looks, and added cameras."),
    ] = None,
    quality: Annotated[
        options.RenderQuality, typer.Option(help="The renderer that the policy looks through.")
    ] = options.RenderQuality.fast,
    disturb: Annotated[
        bool, typer.Option("--disturb", help="Once an episode, nudge an object or let it slip.")
    ] = False,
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
            render_config=render_config,
            quality=quality.value,
            disturb=disturb,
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
    if disturb:
        print(f"{result.disturbed} of them got far enough to be disturbed.")
    if result.by_instruction:
        rows = (
            (each.instruction, f"{each.successes} of {each.episodes}", f"{each.success_rate:.0%}")
            for each in result.by_instruction
        )
        print_table(("instruction", "succeeded", "rate"), rows)
    if result.failures:
        alike: dict[tuple[str, str], list[FailedEpisode]] = {}
        for failure in result.failures:
            alike.setdefault((failure.kind, failure.subtask), []).append(failure)
        print_table(
            ("failures", "kind", "subtask", "for example", "unmet"),
            (
                (len(each), *cause, f"episode {each[0].episode}", each[0].unmet)
                for cause, each in sorted(alike.items(), key=lambda item: -len(item[1]))
            ),
        )
    if out:
        print(f"The rollouts are in {plain(out)}")
