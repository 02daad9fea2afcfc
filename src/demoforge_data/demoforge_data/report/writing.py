"""Puts a report's files on the disk."""

from collections.abc import Mapping

from demoforge_data.checks import Validation
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.output import Output
from demoforge_data.report.data import ReportData
from demoforge_data.report.markdown import markdown
from demoforge_data.report.page import page
from demoforge_data.report.sections import sections
from demoforge_data.stats import DatasetStats
from demoforge_data.stats.destination import DICTIONARY, PAGE, STATS, write_text


def write_report(
    dataset: DatasetReader,
    stats: DatasetStats,
    validation: Validation,
    outputs: Mapping[str, Output],
    decoded: bool = True,
) -> None:
    """Write some or all of a report's files.

    Args:
        outputs: Where each goes, by its usual name.
        decoded: Whether the validation looked at the videos' images.
    """
    report = ReportData.of(dataset, stats, validation, decoded)
    parts = sections(report)
    texts = {
        STATS: stats.json_pieces(),
        DICTIONARY: markdown(stats, parts),
        PAGE: page(report, parts),
    }
    for name, output in outputs.items():
        write_text(output, texts[name])
