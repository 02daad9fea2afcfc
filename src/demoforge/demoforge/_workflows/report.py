"""Writes a dataset's report."""

from dataclasses import dataclass
from pathlib import Path

from demoforge._workflows.arguments import PathLike, optional_path, workflow
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge_core.errors import DemoforgeError
from demoforge_data import checks
from demoforge_data.dataset.catalog import find_dataset
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.selection import Selection
from demoforge_data.files.output import Output
from demoforge_data.report import write_report
from demoforge_data.stats import measure
from demoforge_data.stats.destination import REPORT_FILES, report_output
from demoforge_data.stats.measuring import is_whole


@dataclass(frozen=True)
class ReportResult:
    dataset: Path
    files: list[Path]
    validation: checks.Validation
    takes: int
    """How many takes it describes."""
    unreadable: dict[str, str]
    """For each take that was left out, the reason."""
    warnings: list[str]
    """They name the takes that the selection could not judge."""


@workflow
def report(
    dataset: PathLike = "latest",
    *,
    selection: Selection | None = None,
    thresholds: PathLike | None = None,
    decode: bool = True,
    out: PathLike | None = None,
    force: bool = False,
    progress: ProgressCallback | None = None,
) -> ReportResult:
    """Measure and validate a dataset, and write report.html, DATA_DICTIONARY.md and its statistics.

    Args:
        decode: Whether to look for black or frozen video.
        out: A folder for all three, or one .html, .md or .json file. By default, the dataset.
    """
    reporter, found = ProgressReporter(progress), find_dataset(str(dataset))
    limits, selection = checks.load_thresholds(optional_path(thresholds)), selection or Selection()
    whole = is_whole(found, selection)
    outputs = report_outputs(found, optional_path(out), whole, force)
    stats = measure(found, selection, limits, lambda names: reporter.track("measuring", [*names]))
    names = None if whole else selection.names(found)
    advance = reporter.counter("checking", stats.scope.takes_selected)
    validation = checks.validate(found, names, limits, decode, advance)
    write_report(found, stats, validation, outputs, decoded=decode)
    files = [output.path for output in outputs.values()]
    takes, warnings = stats.aggregate.takes, stats.scope.warnings
    return ReportResult(found.path, files, validation, takes, stats.unreadable, warnings)


def report_outputs(
    dataset: DatasetReader, out: Path | None = None, whole: bool = True, force: bool = False
) -> dict[str, Output]:
    """Settle where each of the report's files goes, by its usual name."""
    if not out:
        if not whole:
            raise DemoforgeError(
                f"a report of only some takes cannot stand for all of {dataset.path}. "
                "Give it a place of its own, such as --out some-takes.html."
            )
        return {name: report_output(dataset, name) for name in REPORT_FILES}
    alone = {name: out for name in REPORT_FILES if Path(name).suffix == out.suffix.lower()}
    paths = alone or {name: out / name for name in REPORT_FILES}
    return {name: report_output(dataset, name, path, whole, force) for name, path in paths.items()}
