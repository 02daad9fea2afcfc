"""Which takes failed and why, and where a policy's failures began."""

from collections import Counter
from collections.abc import Sequence

from demoforge_data.measures.failure import TakeFailure
from demoforge_data.report.blocks import Block, Fact, Facts, Paragraph, Plots, Section, Table
from demoforge_data.report.data import ReportData
from demoforge_data.report.plots import Plot, PlotAxis
from demoforge_data.report.wording import counted, number

_MAX_LISTED = 100
_TEXT = (
    "Each dot is where the tool was, seen from above, when an episode's trouble began. To play "
    "them, open this dataset with demoforge studio."
)


def failures(report: ReportData) -> Section | None:
    failed = {take.name: take.failure for take in report.stats.takes if take.failure}
    if not failed:
        return None
    blocks: list[Block] = [Paragraph(f"The task was not done in {counted(len(failed), 'take')}.")]
    if kinds := Counter(each.kind for each in failed.values() if each.kind).most_common():
        places = [each.position for each in failed.values() if each.position]
        blocks += [
            Facts([Fact(kind.capitalize(), number(count)) for kind, count in kinds]),
            Paragraph(_TEXT),
            Plots([_places(kind, failed, places) for kind, _ in kinds]),
        ]
    rows = [(name, each.reason) for name, each in failed.items()]
    blocks.append(Table(("Take", "Why"), rows[:_MAX_LISTED], text_columns=2, wraps=True))
    if len(rows) > _MAX_LISTED:
        more = len(rows) - _MAX_LISTED
        blocks.append(Paragraph(f"And {more:,} more. For all: demoforge dataset stats --json"))
    return Section("Failures", blocks)


def _places(kind: str, failed: dict[str, TakeFailure], places: Sequence[Sequence[float]]) -> Plot:
    """Plot one kind's places, on axes that hold those of every kind."""
    x, y = (PlotAxis.around(f"{a} (m)", [[p[i] for p in places]], 0.1) for i, a in enumerate("xy"))
    plot = Plot.to_scale(f"{kind.capitalize()}: where it began", x, y)
    for name, failure in failed.items():
        if failure.kind == kind and failure.position:
            plot.dot(failure.position[0], failure.position[1], "issue", name)
    return plot
