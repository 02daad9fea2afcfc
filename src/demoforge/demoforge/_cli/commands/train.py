"""`demoforge train`."""

from pathlib import Path
from typing import Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import print_json
from demoforge._cli.share_options import DatasetsArgument, SharesOption
from demoforge_core.text import plain


def train(
    datasets: DatasetsArgument = None,
    shares: SharesOption = None,
    out: Annotated[
        Path | None,
        options.path_option(metavar="DIR", help="By default, a new folder under ./policies."),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="By default, the recipe's.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=options.MAX_SEED, metavar="S", help="By default, the recipe's."),
    ] = None,
    recipe: Annotated[
        str | None,
        typer.Option(metavar="NAME|YAML", help="`state` (the default), `images`, or a file."),
    ] = None,
    init: Annotated[
        Path | None, options.path_option(metavar="POLICY", help="Begin with this policy's weights.")
    ] = None,
    render_config: Annotated[
        str | None,
        typer.Option(metavar="NAME|YAML", help="A render config, to vary the images' look."),
    ] = None,
    device: Annotated[
        str, typer.Option(metavar="D", help="cpu, cuda, cuda:N or mps. By default, the best.")
    ] = "auto",
    threads: Annotated[
        int | None,
        typer.Option(
            min=1, max=256, metavar="N", help="By default, every core for images, and else one."
        ),
    ] = None,
    take: options.TakeFilter = None,
    where: options.WhereFilter = None,
    thresholds: options.ThresholdsOption = None,
    resume: options.Resume = False,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Train a policy on kept, successful takes.

    By default it is given the objects' true poses. With `--recipe images` it has only cameras.
    """
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import train as workflow

    with running_workflow() as progress:
        result = workflow.train(
            datasets or "latest",
            shares=shares or (),
            where=where or (),
            takes=take or (),
            steps=steps,
            seed=seed,
            recipe=recipe,
            init=init,
            render_config=render_config,
            device=device,
            threads=threads,
            thresholds=thresholds,
            out=out,
            force=force,
            resume=resume,
            progress=progress,
        )
    takes, path = len(result.takes), result.path
    if json:
        counts = {"takes": takes, "rows": result.rows, "steps": result.steps}
        print_json(
            {"path": path, "counts": counts, "loss": result.loss, "warnings": result.warnings}
        )
    else:
        print(f"Trained on {takes} take(s). Try it: demoforge evaluate {plain(path)}")
