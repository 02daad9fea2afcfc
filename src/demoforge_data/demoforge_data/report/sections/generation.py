"""How the attempts behind a generated dataset, or a policy's episodes, went."""

import math
from collections.abc import Sequence

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.attempts import Attempt, read_attempts
from demoforge_data.report.blocks import Fact, Facts, Paragraph, Plots, Section, Table, Tone
from demoforge_data.report.data import ReportData
from demoforge_data.report.plots import CROWD, Plot, PlotAxis
from demoforge_data.report.wording import counted, number
from demoforge_data.stats.generation import GenerationSummary
from demoforge_data.stats.layouts import Coverage, Region
from demoforge_data.stats.measuring import without_place

_TITLE = "Generation"
_MAX_DOTS = 2000
_LEGEND: list[tuple[Tone, str]] = [("", "succeeded"), ("issue", "failed")]
_TEXT = (
    "Every attempt of the run, whether or not its take is in this report. Each dot is where an "
    "object began. Failures that gather in one place leave the takes thinner there."
)
_OF_EPISODES = "Every episode of the evaluation. Each dot is where an object began."


def generation(report: ReportData) -> Section | None:
    try:
        attempts = list(read_attempts(report.dataset.path))
    except DemoforgeError as error:
        return Section(_TITLE, [Paragraph(without_place(str(error), report.dataset), "issue")])
    if not attempts:
        return None
    sources = report.stats.aggregate.sources
    regions = {each.object: each.region for each in report.stats.layouts}
    summary = GenerationSummary.of(attempts, "", regions)
    covered = {each.object: each for each in summary.coverage}
    shown = attempts[:: math.ceil(len(attempts) / _MAX_DOTS)]
    plots = [_starts(name, shown, regions.get(name), covered.get(name)) for name in shown[0].starts]
    is_evaluation = not any(attempt.sources for attempt in attempts) and "policy" in sources
    text = _OF_EPISODES if is_evaluation else _TEXT
    if len(shown) < len(attempts):
        text += f" {len(shown):,} of them are drawn, evenly spaced."
    if is_evaluation:
        return Section("Episodes", [Facts(_facts(summary)), Paragraph(text), Plots(plots, _LEGEND)])
    facts = [
        *_facts(summary),
        Fact("At the first try", f"{summary.first_try_rate:.1%}"),
        Fact("Sources used", number(len(summary.sources))),
    ]
    blocks = (Facts(facts), Paragraph(text), Plots(plots, _LEGEND))
    return Section(_TITLE, [*blocks, *(table for table in _tables(summary) if table.rows)])


def _facts(summary: GenerationSummary) -> list[Fact]:
    low, high = summary.interval_95
    interval = f"95% interval {low:.1%} to {high:.1%}"
    return [
        Fact("Attempts", number(summary.attempts)),
        Fact("Successes", number(summary.successes)),
        Fact("Success rate", f"{summary.success_rate:.1%}", interval),
    ]


def _tables(summary: GenerationSummary) -> tuple[Table, Table]:
    failures = [(f"{f.arm}[{f.subtask}]", f.reason, number(f.count)) for f in summary.failures]
    sources = [
        (name, number(use.attempts), number(use.successes), f"{use.successes / use.attempts:.0%}")
        for name, use in summary.sources.items()
    ]
    return (
        Table(("Failed in subtask", "Why", "Attempts"), failures, text_columns=2, wraps=True),
        Table(("Source take", "Attempts", "Successes", "Rate"), sources),
    )


def _starts(
    name: str, attempts: Sequence[Attempt], region: Region | None, covered: Coverage | None
) -> Plot:
    # Failures last, so that they are drawn on top.
    attempts = sorted((a for a in attempts if name in a.starts), key=lambda a: bool(a.failure))
    starts = np.array([attempt.starts[name] for attempt in attempts])
    corners = region.centre + np.outer((-1, 1), region.spread) if region else starts[:0, :2]
    x, y = (
        PlotAxis.around(f"{label} (m)", [corners[:, i], starts[:, i]], 0.02)
        for i, label in enumerate("xy")
    )
    plot = Plot.to_scale(f"{name}: attempts", x, y)
    if region:
        xs, ys = corners.T.tolist()
        plot.box(xs, ys, "cell", "the layout's range", 0.06)
    if covered and (cells := covered.position_cells):
        plot.caption = f"successes in {cells.visited} of {counted(cells.cells, 'cell')}"
    for attempt, (at_x, at_y, yaw) in zip(attempts, starts.tolist(), strict=True):
        small = len(attempts) > CROWD and not attempt.failure
        label = f"attempt {attempt.number + 1}"
        label += f": {attempt.failure.reason}" if attempt.failure else ""
        style = "issue" if attempt.failure else "small" if small else ""
        plot.dot(at_x, at_y, style, label, None if small else yaw)
    return plot
