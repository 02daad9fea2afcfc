"""`demoforge dataset validate`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from demoforge._cli.options import DatasetArgument, Json, MappingOption, NoDecode, ThresholdsOption
from demoforge._cli.output import print_json
from demoforge_core.text import plain

if TYPE_CHECKING:
    from demoforge_data.checks import Validation


def validate(
    dataset: DatasetArgument = "latest",
    thresholds: ThresholdsOption = None,
    mapping: MappingOption = None,
    no_decode: NoDecode = False,
    json: Json = False,
) -> None:
    """Check a dataset's files, numbers, clocks and images. Any issue exits 1."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows.validate import validate_any

    with running_workflow() as progress:
        validation = validate_any(dataset, thresholds, mapping, not no_decode, progress)
    if json:
        print_json(_document(validation))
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
    if validation.skipped:
        print("Checks that could not run:")
        print("\n".join(f"  {plain(line)}" for line in validation.skipped_lines()))
    if validation.valid:
        counts = ", ".join(
            f"{n} {name}" for name, n in validation.counts.items() if n or name == "takes"
        )
        print(f"{plain(validation.path)} is valid: {counts or 'no takes'}.")
    elif faulty := len({issue.take for issue in validation.issues} - {""}):
        print(f"{faulty} take(s) have issues; {validation.counts['takes']} were checked.")


def _document(validation: "Validation") -> dict[str, object]:
    return {
        "path": validation.path,
        "valid": validation.valid,
        "counts": validation.counts,
        "issues": [str(issue) for issue in validation.issues],
        "warnings": [str(warning) for warning in validation.warnings],
        "findings": [asdict(finding) for finding in validation.findings],
        "skipped": [asdict(skipped) for skipped in validation.skipped],
    }
