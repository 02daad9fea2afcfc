"""`demoforge dataset report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli import options
from demoforge._cli.commands.stats import measuring, name_unreadable
from demoforge._cli.output import plain, print_json, progress_bar
from demoforge_core.errors import DemoforgeError

if TYPE_CHECKING:
    from demoforge_data.dataset.reader import Dataset


def report(
    dataset: options.DatasetArgument = "latest",
    out: Annotated[
        Path | None,
        options.path_option(
            metavar="PATH",
            help="A folder for all three, or one .html, .md or .json. By default, the dataset.",
        ),
    ] = None,
    take: options.TakeFilter = None,
    operator: options.OperatorFilter = None,
    instruction: options.InstructionFilter = None,
    since: options.Since = None,
    until: options.Until = None,
    verdict: options.VerdictFilter = None,
    thresholds: options.ThresholdsOption = None,
    no_decode: options.NoDecode = False,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Write report.html, DATA_DICTIONARY.md and dataset_stats.json."""
    from demoforge_data import checks
    from demoforge_data.dataset.catalog import find_dataset
    from demoforge_data.report import write_report
    from demoforge_data.stats import measure
    from demoforge_data.stats.measuring import is_whole

    found, limits = find_dataset(dataset), checks.load_thresholds(thresholds)
    selection = options.selection(take, operator, instruction, since, until, verdict)
    whole = is_whole(found, selection)
    files = claim_files(found, out, whole, force)
    measured = measure(found, selection, limits, measuring)
    names = None if whole else selection.names(found)
    with progress_bar() as bar:
        job = bar.add_task("checking", total=measured.scope.takes_selected)
        validation = checks.validate(found, names, limits, not no_decode, lambda: bar.advance(job))
    write_report(found, measured, validation, files, decoded=not no_decode)
    name_unreadable(measured)
    counts = {
        "takes": measured.aggregate.takes,
        "unreadable": len(measured.unreadable),
        "issues": len(validation.issues),
        "warnings": len(validation.warnings),
    }
    if json:
        paths = list(files.values())
        print_json(
            {"path": found.path, "valid": validation.valid, "counts": counts, "written": paths}
        )
    else:
        print(", ".join(f"{name}: {count}" for name, count in counts.items()))
        print("\n".join(f"Wrote {plain(path.absolute())}" for path in files.values()))
    raise typer.Exit(not measured.takes)


def claim_files(
    dataset: "Dataset", out: Path | None = None, whole: bool = True, force: bool = False
) -> dict[str, Path]:
    """By kind. They are all settled before any work is done."""
    from demoforge_data.stats.destination import DICTIONARY, PAGE, STATS, claim_out, claim_own

    kinds = (STATS, DICTIONARY, PAGE)
    if not out:
        if not whole:
            raise DemoforgeError(
                f"a report of only some takes cannot stand for all of {dataset.path}. "
                "Give it a place of its own, such as --out some-takes.html."
            )
        return {kind: claim_own(dataset, kind) for kind in kinds}
    alone = {kind: out for kind in kinds if Path(kind).suffix == out.suffix.lower()}
    paths = alone or {kind: out / kind for kind in kinds}
    return {kind: claim_out(dataset, kind, path, whole, force) for kind, path in paths.items()}
