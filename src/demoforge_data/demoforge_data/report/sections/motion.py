"""How the arms moved, with the takes laid over one another."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import Stream
from demoforge_data.report.blocks import Paragraph, Plots, Section
from demoforge_data.report.data import ReportData
from demoforge_data.report.plots import Plot, PlotAxis
from demoforge_data.stats.takes import TakeStats
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.meta import ArmMeta

_POINTS = 120
_TIME = "time (s)"


class _Panel(NamedTuple):
    title: str
    x: str
    y: str


def motion(report: ReportData) -> Section | None:
    panels = defaultdict[_Panel, list[tuple[TakeStats, Array, Array]]](list)
    for figures in report.sample:
        with suppress(DemoforgeError):
            take = report.dataset.read(figures.name)
            for name, arm in take.arms.items():
                prefix = f"{name}: " if len(take.arms) > 1 else ""
                for panel, x, y in _traces(arm, take.meta.arms[name]):
                    panels[panel._replace(title=prefix + panel.title)].append((figures, x, y))
    paths: list[Plot] = []
    series: list[Plot] = []
    for panel, traces in panels.items():
        across = PlotAxis.around(panel.x, (x for _, x, _ in traces), 0.02)
        up = PlotAxis.around(panel.y, (y for _, _, y in traces), 0.02)
        plot = (Plot if panel.x == _TIME else Plot.to_scale)(panel.title, across, up)
        for figures, x, y in traces:
            plot.line(x, y, report.tone(figures), figures.name)
        (series if panel.x == _TIME else paths).append(plot)
    if not panels:
        return None
    text = "A line is a take: point at one to follow it through every plot."
    blocks = (
        Paragraph(text + report.sample_note()),
        Plots(paths),
        Plots(series, report.legend()),
    )
    return Section("Motion", blocks, page_only=True)


def _traces(arm: ArmStreams, meta: ArmMeta) -> Iterator[tuple[_Panel, Array, Array]]:
    if arm.tcp:
        tcp, unit = arm.tcp.rows(_few(arm.tcp)), meta.unit("tcp", "m")
        x, y, z = tcp.values[:, :3].T
        where = ", in the world" if meta.tool_frame == "world" else ""
        yield _Panel(f"Tool path from above{where}", f"x ({unit})", f"y ({unit})"), x, y
        yield _Panel(f"Tool path from the front{where}", f"y ({unit})", f"z ({unit})"), y, z
        yield _Panel(f"Tool path from the side{where}", f"x ({unit})", f"z ({unit})"), x, z
        yield _Panel(f"Tool height{where}", _TIME, unit), tcp.t, z
    if arm.gripper:
        gripper = arm.gripper.rows(_few(arm.gripper))
        is_measured = gripper.position is not None
        closure = gripper.position if is_measured else gripper.command
        unit = meta.unit("gripper" if is_measured else "gripper_command", "0 open, 1 closed")
        if closure is not None:
            yield _Panel("Gripper", _TIME, unit), gripper.t, closure
    if arm.wrench:
        # The peak of each stretch, since a contact is briefer than the plot's step.
        rows, force = _few(arm.wrench), np.linalg.norm(arm.wrench.values[:, :3], axis=1)
        peaks = np.maximum.reduceat(force, rows)
        yield _Panel("Peak force", _TIME, "N"), arm.wrench.t[rows], peaks
    if arm.joints:
        joints = arm.joints.rows(_few(arm.joints))
        for index, position in enumerate(joints.position.T):
            name = meta.joint_names[index] if index < len(meta.joint_names) else f"q{index + 1}"
            yield _Panel(name, _TIME, meta.unit("joints", "rad")), joints.t, position


def _few(stream: Stream) -> NDArray[np.intp]:
    return np.unique(np.linspace(0, len(stream) - 1, _POINTS).round().astype(np.intp))
