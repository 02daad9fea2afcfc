"""`demoforge dataset validate`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from demoforge_cli.options import DatasetArgument, Json
from demoforge_cli.output import plain, print_json

if TYPE_CHECKING:
    from demoforge_data.checks import Validation


def validate(dataset: DatasetArgument = "latest", json: Json = False) -> None:
    """Check a dataset's files and numbers. Any issue exits 1."""
    from demoforge_data import checks
    from demoforge_data.catalog import find_dataset

    validation = checks.validate(find_dataset(dataset))
    if json:
        print_json({"path": validation.path, "valid": validation.valid} | asdict(validation))
    else:
        print_validation(validation)
    raise typer.Exit(not validation.valid)


def print_validation(validation: "Validation") -> None:
    for title, found in (
        ("warning(s)", validation.warnings),
        ("issue(s) found", validation.issues),
    ):
        if found:
            print(f"{len(found)} {title}:")
            print("\n".join(f"  {plain(issue)}" for issue in found))
    if validation.valid:
        counts = ", ".join(f"{count} {name}" for name, count in validation.counts.items())
        print(f"{plain(validation.path)} is valid: {counts}.")
