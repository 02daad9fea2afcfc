"""Where the objects began."""

import math
from collections.abc import Sequence

import numpy as np

from demoforge_data.report.blocks import Paragraph, Plots, Section, Table
from demoforge_data.report.data import ReportData
from demoforge_data.report.plots import CROWD, Plot, PlotAxis, histogram
from demoforge_data.report.wording import counted, number, span
from demoforge_data.stats.layouts import YAW_SECTORS, Coverage, Grid, Region
from demoforge_data.stats.takes import TakeStats

_HEADER = ("Object", "Layout", "Takes", "x (m)", "y (m)", "Cells", "Yaw sectors", "Outside")


def coverage(report: ReportData) -> Section | None:
    if not (layouts := report.stats.layouts):
        return None
    text = "Each object's first recorded pose, in the world frame."
    if any(each.region for each in layouts):
        text += (
            " The region where its layout may put it is cut into cells, and its range of yaw into "
            "sectors. Cells and sectors count as visited once a take begins in them."
        )
    if report.stats.aggregate.rejected:
        text += " Rejected takes count too. For a report without them, give --verdict keep."
    plots, yaws = [], []
    for each in layouts:
        takes = [
            take
            # Those with findings last, so that they are drawn on top.
            for take in sorted(report.stats.takes, key=report.tone)
            if take.layout == each.layout and each.object in take.start_poses
        ]
        several = sum(other.object == each.object for other in layouts) > 1
        title = f"{each.object}, layout {each.layout or 'unknown'}" if several else each.object
        plots.append(_positions(report, each, takes, title))
        yaws.append(_yaws(each, takes, title))
    table = Table(_HEADER, list(map(_row, layouts)), text_columns=2).without_blank_columns()
    return Section(
        "Layout coverage", [Paragraph(text), Plots(plots, report.legend()), Plots(yaws), table]
    )


def _row(each: Coverage) -> Sequence[str]:
    cells = each.position_cells
    grids = map(_visited, (cells, each.yaw_sectors))
    ranges = span(each.x, 3), span(each.y, 3)
    outside = number(cells.outside if cells else None)
    return each.object, each.layout, number(each.takes), *ranges, *grids, outside


def _visited(grid: Grid | None) -> str:
    return f"{grid.visited} of {grid.cells}" if grid else ""


def _positions(report: ReportData, each: Coverage, takes: Sequence[TakeStats], title: str) -> Plot:
    starts = [take.start_poses[each.object] for take in takes]
    xs, ys = _edges(each.region, each.position_cells)
    plot = Plot.to_scale(
        f"{title}: position",
        PlotAxis.around("x (m)", [xs, [start.x for start in starts]], 0.02),
        PlotAxis.around("y (m)", [ys, [start.y for start in starts]], 0.02),
    )
    if grid := each.position_cells:
        plot.caption = f"{_visited(grid)} cells visited"
        for (i, j), count in np.ndenumerate(grid.counts):
            shade = round(0.06 + 0.24 * count / np.max(grid.counts), 2) if count else 0
            plot.box(xs[i : i + 2], ys[j : j + 2], "cell", counted(int(count), "take"), shade)
    crowded = len(takes) > CROWD
    for take, start in zip(takes, starts, strict=True):
        style = report.tone(take) + (" small" if crowded else "")
        plot.dot(start.x, start.y, style, take.name, None if crowded else start.yaw)
    return plot


def _edges(region: Region | None, grid: Grid | None) -> list[list[float]]:
    """Give the edges of the cells, along x and along y."""
    if not (region and grid):
        return [[], []]
    sides = zip(region.centre, region.spread, np.shape(grid.counts), strict=True)
    return [np.linspace(c - spread, c + spread, n + 1).tolist() for c, spread, n in sides]


def _yaws(each: Coverage, takes: Sequence[TakeStats], title: str) -> Plot:
    region, sectors, caption = each.region, each.yaw_sectors, ""
    if region and sectors and sectors.cells > 1:
        edges = region.yaw + np.linspace(-1, 1, sectors.cells + 1) * region.yaw_spread
        counts, caption = np.ravel(sectors.counts), f"{_visited(sectors)} sectors visited"
    else:
        yaws = [take.start_poses[each.object].yaw for take in takes]
        counts, edges = np.histogram(yaws, 3 * YAW_SECTORS, (-math.pi, math.pi))
    degrees = np.degrees(edges).tolist()
    axis = PlotAxis.around("yaw (degrees)", [degrees])
    plot = histogram(f"{title}: yaw", axis, degrees, counts.tolist())
    plot.caption = caption
    return plot
