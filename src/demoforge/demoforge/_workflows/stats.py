"""Measures a dataset, and writes its statistics."""

from pathlib import Path

from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge._workflows.unread_formats import naming_unread_formats
from demoforge_data.dataset.catalog import find_dataset
from demoforge_data.dataset.selection import Selection
from demoforge_data.stats import DatasetStats, destination, measure
from demoforge_data.stats.measuring import is_whole


@naming_unread_formats()
def write_stats(
    query: str,
    selection: Selection,
    out: Path | None,
    force: bool,
    progress: ProgressCallback | None,
) -> tuple[DatasetStats, Path | None]:
    """Return the statistics and their file. Those of only some takes are written only to `out`."""
    dataset, reporter = find_dataset(query), ProgressReporter(progress)
    whole = is_whole(dataset, selection)
    output = None
    if out or whole:
        output = destination.report_output(dataset, destination.STATS, out, whole, force)
    stats = measure(dataset, selection, progress=lambda n: reporter.track("measuring", [*n]))
    if not output:
        return stats, None
    destination.write_text(output, stats.json_pieces())
    return stats, output.path
