"""`demoforge dataset prune`."""

from typing import Annotated

import typer

from demoforge._cli.options import Json, ThresholdsOption
from demoforge._cli.output import plain, print_json, progress_bar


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
    from demoforge_data.checks.thresholds import load_thresholds
    from demoforge_data.dataset.catalog import find_dataset
    from demoforge_data.dataset.owner import locked
    from demoforge_record.bags.folders import BagFolders
    from demoforge_record.take_builder.prune import plan_pruning, remove_bags

    found, limits = find_dataset(dataset), load_thresholds(thresholds)
    with locked(found.path), progress_bar() as bar:
        line = bar.add_task("validate", total=len(BagFolders(found.path).finished()))
        plan = plan_pruning(found, limits, lambda: bar.advance(line))
        if not dry_run:
            remove_bags(found, plan)
    freed = sum(plan.removed.values())
    if json:
        done = {"dry_run": dry_run, "removed": list(plan.removed), "freed_bytes": freed}
        print_json({"path": found.path} | done | {"kept": plan.kept})
        return
    for take, reason in plan.kept.items():
        print(plain(f"Kept the bag of {take}: {reason}"))
    verbs = ("Would remove", "free") if dry_run else ("Removed", "freed")
    print(f"{verbs[0]} {len(plan.removed)} bag(s) and {verbs[1]} {freed / 1e6:,.1f} MB.")
