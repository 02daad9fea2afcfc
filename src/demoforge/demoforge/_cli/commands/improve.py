"""`demoforge improve`."""

from pathlib import Path
from typing import Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import print_json, print_table
from demoforge_core.text import plain


def improve(
    policy: Annotated[
        str, typer.Argument(metavar="POLICY", help="A folder from `demoforge train`.")
    ],
    sources: Annotated[
        str, typer.Option(metavar="DATASET", help="The demonstrations to generate repairs from.")
    ],
    out: Annotated[
        Path, options.path_option(metavar="DIR", help="For the best policy, and each round's data.")
    ],
    rounds: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="How many.")] = 2,
    episodes: Annotated[int, typer.Option(min=1, metavar="N", help="Of each evaluation.")] = 100,
    repairs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Takes a round. By default, half the policy's."),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Training a round. By default, half the policy's."),
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="T", help="By default, the one that it was trained on.")
    ] = None,
    layout: Annotated[
        str, typer.Option(metavar="L", help="By default, the one that it was trained on.")
    ] = "",
    render_config: Annotated[
        str | None,
        typer.Option(metavar="NAME|YAML", help="By default the policy's, if that is built in."),
    ] = None,
    disturb: Annotated[
        bool, typer.Option("--disturb", help="Evaluate with disturbances, and mend those failures.")
    ] = False,
    workers: options.Workers = None,
    resume: options.Resume = False,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Find where a policy fails, generate the takes that mend that, and train it further."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import improve as workflow

    with running_workflow() as progress:
        result = workflow.improve(
            policy,
            sources,
            out=out,
            rounds=rounds,
            episodes=episodes,
            repairs=repairs,
            steps=steps,
            task=task,
            layout=layout,
            render_config=render_config,
            disturb=disturb,
            workers=workers,
            force=force,
            resume=resume,
            progress=progress,
        )
    if json:
        print_json(vars(result) | {"rounds": [each.model_dump() for each in result.rounds]})
        return
    print_table(
        ("round", "repairs", "succeeded", "95% interval"),
        (
            (
                each.number,
                each.repairs,
                f"{each.successes} of {each.episodes}",
                "{:.1%} to {:.1%}".format(*each.interval_95),
            )
            for each in result.rounds
        ),
    )
    if (last := result.rounds[-1]).successes == last.episodes:
        print("No episode failed, so nothing is left to mend. Try --disturb, or more --episodes.")
    print(f"The policy of round {result.best} is in {plain(result.path)}")
