"""`demoforge dataset merge`."""

from typing import Annotated

import typer

from demoforge._cli.options import Force, Json, Out
from demoforge._cli.output import print_json, remark
from demoforge_core.text import plain


def merge(
    datasets: Annotated[list[str], typer.Argument(metavar="DATASET", help="Two or more.")],
    out: Out = None,
    force: Force = False,
    allow_differences: Annotated[
        bool, typer.Option("--allow-differences", help="Join other tasks, robots or cameras too.")
    ] = False,
    json: Json = False,
) -> None:
    """Copy datasets into a new one, or say what differs between them."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import merge as workflow

    try:
        with running_workflow() as progress:
            result = workflow.merge(
                datasets,
                allow_differences=allow_differences,
                out=out,
                force=force,
                progress=progress,
            )
    except workflow.DatasetsDifferError as error:
        if json:
            print_json({"path": None, "differences": error.differences})
        raise
    for origin, problem in result.unreadable.items():
        remark(plain(f"Left out {origin}: {problem}"))
    for origin, first in result.duplicates.items():
        remark(plain(f"Left out {origin}: it repeats {first}."))
    if json:
        takes = [{"name": name, "merged_from": origin} for name, origin in result.takes.items()]
        print_json(vars(result) | {"takes": takes})
    else:
        counts = f"{len(result.takes)} take(s) of {len(datasets)} datasets"
        print(f"{counts} are in {plain(result.path)}")
    raise typer.Exit(bool(result.unreadable))
