"""`demoforge dataset validate`."""

from dataclasses import asdict
from pathlib import Path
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
    """Check a dataset's files, numbers, clocks and pictures. Any issue exits 1."""
    from demoforge._workflows.inputs import find_images

    tree = find_images(dataset)
    validation = tree.validate() if tree else _check_takes(dataset, thresholds, mapping, no_decode)
    if json:
        print_json(_document(validation))
    else:
        print_validation(validation)
    raise typer.Exit(not validation.valid)


def _check_takes(
    dataset: str, thresholds: Path | None, mapping: Path | None, no_decode: bool
) -> "Validation":
    from demoforge._cli.progress import progress_bar
    from demoforge._workflows.inputs import open_any
    from demoforge_data import checks
    from demoforge_data.dataset.reader import DatasetReader
    from demoforge_formats.base import ReadOptions

    limits, found = (
        checks.load_thresholds(thresholds),
        open_any(dataset, ReadOptions(mapping, video_size=None)),
    )
    with progress_bar() as bar:
        line = bar.add_task("validate", total=len(found.take_names()))

        def advance() -> None:
            bar.advance(line)

        if isinstance(found, DatasetReader):
            return checks.validate(found, None, limits, not no_decode, advance)
        return checks.validate_source(found, limits, not no_decode, advance)


def print_validation(validation: "Validation") -> None:
    for title, found in (
        ("warning(s)", validation.warnings),
        ("issue(s) found", validation.issues),
    ):
        if found:
            print(f"{len(found)} {title}:")
            print("\n".join(f"  {plain(issue)}" for issue in found))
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
    }
