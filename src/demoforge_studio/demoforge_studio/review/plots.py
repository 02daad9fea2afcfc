"""A take's signals, thinned to what a plot can show."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import ArmMeta

_BINS = 250


def plots(take: Take) -> Iterator[dict[str, Any]]:
    """Yield a plot of each arm's joints, tool, gripper and force, where the take has them."""
    for name, arm in take.arms.items():
        whose = f"{name}: " if len(take.arms) > 1 else ""
        meta = take.meta.arms.get(name, ArmMeta(joint_names=()))
        if joints := arm.joints or arm.command:
            unit = meta.unit("joints" if arm.joints else "command", "rad")
            yield _plot(f"{whose}joints, {unit}", joints.t, joints.position, meta.joint_names)
        if arm.tcp:
            tool = "tool in the world" if meta.tool_frame == "world" else "tool"
            title = f"{whose}{tool}, {meta.unit('tcp', 'm')}"
            yield _plot(title, arm.tcp.t, arm.tcp.values[:, :3], "xyz")
        if grip := arm.gripper:
            columns = {"command": grip.command, "position": grip.position}
            if known := {key: column for key, column in columns.items() if column is not None}:
                values = np.column_stack(list(known.values()))
                unit = meta.unit("gripper", meta.unit("gripper_command", "closed"))
                yield _plot(f"{whose}gripper, {unit}", grip.t, values, list(known))
        if arm.wrench:
            yield _plot(f"{whose}force, N", arm.wrench.t, arm.wrench.values[:, :3], "xyz")


def _plot(title: str, t: Array, values: Array, names: Sequence[str]) -> dict[str, Any]:
    lines = [
        {
            "name": names[number] if number < len(names) else str(number),
            "points": _thinned(t, column),
        }
        for number, column in enumerate(values.T)
    ]
    return {"title": title, "lines": lines}


def _thinned(t: Array, column: Array) -> list[list[float]]:
    """Keep each bin's lowest and highest point, so that a spike of one sample still shows."""
    finite = np.flatnonzero(np.isfinite(t) & np.isfinite(column))
    bins = np.array_split(finite, min(_BINS, len(finite))) if len(finite) else []
    ends = {rows[pick(column[rows])] for rows in bins for pick in (np.argmin, np.argmax)}
    rows = sorted(ends | {*finite[:1], *finite[-1:]})
    points: list[list[float]] = np.column_stack([t[rows], column[rows]]).round(4).tolist()
    return points
