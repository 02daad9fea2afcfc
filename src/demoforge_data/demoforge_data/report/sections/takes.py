"""The takes, one by one."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from demoforge_core.streams.documents import take_index
from demoforge_data.measures.definitions import MEASURES
from demoforge_data.report import tables
from demoforge_data.report.blocks import Paragraph, Plots, Section, Table
from demoforge_data.report.data import ReportData
from demoforge_data.report.plots import CROWD, Plot, PlotAxis, histogram
from demoforge_data.report.wording import median, number
from demoforge_data.stats.takes import TakeStats


def takes(report: ReportData) -> Section | None:
    stats, total = report.stats, report.stats.aggregate
    if not (spread := total.duration_s):
        return Section("Takes", [_table(report)]) if stats.takes or stats.unreadable else None
    text = (
        f"The median take lasts {median(spread, 2)} s. The shortest is {total.shortest_take} "
        f"({number(spread.min, 2)} s), and the longest {total.longest_take} "
        f"({number(spread.max, 2)} s). Figures for several cameras or arms stand side by side. "
        "A blank is not known."
    )
    plots = [
        _durations([take.duration_s for take in stats.takes]),
        _by_take(report, "Duration, take by take", lambda take: [take.duration_s]),
        _by_take(
            report,
            "Joints behind the command",
            lambda take: (arm.timestamp_lag.ur_joint_states_lag_s for arm in take.arms.values()),
        ),
    ]
    shown = Plots([plot for plot in plots if plot.shapes], report.legend())
    return Section("Takes", [Paragraph(text), shown, _table(report)])


def _table(report: ReportData) -> Table:
    """Tabulate every take in order, those that cannot be read too."""
    stats = report.stats
    table = tables.takes(stats, report.status, [name for name in MEASURES if name != "duration"])
    header = table.header or ("Take", "Status")
    rows = list(zip(table.rows, map(report.tone, stats.takes), strict=True))
    for name in stats.unreadable:
        # Validation makes a warning of it only if the take is rejected.
        is_kept = any(issue.take == name for issue in report.issues)
        status = "unreadable" if is_kept else "rejected, unreadable"
        rows.append(([name, status, *[""] * (len(header) - 2)], "issue" if is_kept else "muted"))
    rows.sort(key=lambda row: (take_index(row[0][0]), row[0][0]))
    return replace(
        table,
        header=header,
        rows=[cells for cells, _ in rows],
        text_columns=max(table.text_columns, 2),
        tones=[tone for _, tone in rows],
    )


def _durations(seconds: list[float]) -> Plot:
    axis = PlotAxis.around("seconds", [seconds], 1)
    bins = min(max(round(math.sqrt(len(seconds))), 8), 30)
    counts, edges = np.histogram(seconds, bins, (axis.low, axis.high))
    return histogram("Durations", axis, edges.tolist(), counts.tolist())


def _by_take(
    report: ReportData, title: str, seconds: Callable[[TakeStats], Iterable[float | None]]
) -> Plot:
    """Plot a figure of each take in order, which shows an operator learning or tiring."""
    every = report.stats.takes
    points = [
        (place, value, take)
        for place, take in enumerate(every, 1)
        for value in seconds(take)
        if value is not None
    ]
    across = PlotAxis.around("takes, in order", [0.5, len(every) + 0.5], whole=True)
    plot = Plot(
        title, across, PlotAxis.around("seconds", [0, [value for _, value, _ in points]], 0.01)
    )
    size = " small" if len(every) > CROWD else ""
    for place, value, take in sorted(points, key=lambda point: report.tone(point[2])):
        plot.dot(place, value, report.tone(take) + size, take.name)
    return plot
