"""`demoforge dataset prune`."""

from typing import Annotated

import typer

from demoforge._cli.options import Json, ThresholdsOption
from demoforge._cli.output import print_json
from demoforge_core.text import plain


def prune(
    dataset: Annotated[
        str, typer.Argument(metavar="DATASET", help="A path, 'latest', or a unique name or prefix.")
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what it would free.")
    ] = False,
    thresholds: ThresholdsOption = None,
    json: Json = False,
) -> None:
    """Remove the bags of the takes that validate."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import prune as workflow

    with running_workflow() as progress:
        result = workflow.prune(dataset, thresholds=thresholds, dry_run=dry_run, progress=progress)
    if json:
        print_json(vars(result) | {"dry_run": dry_run})
        return
    for take, reason in result.kept.items():
        print(plain(f"Kept the bag of {take}: {reason}"))
    verbs = ("Would remove", "free") if dry_run else ("Removed", "freed")
    freed = f"{result.freed_bytes / 1e6:,.1f} MB"
    print(f"{verbs[0]} {len(result.removed)} bag(s) and {verbs[1]} {freed}.")
