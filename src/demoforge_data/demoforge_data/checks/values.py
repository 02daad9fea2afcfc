"""Checks of the numbers in a take's tables."""

from collections.abc import Iterator

import numpy as np

from demoforge_data.checks.findings import CheckedTake, Issue, time_at
from demoforge_data.take.vectors.layout import SCENE, STATE, TIME


def empty(checked: CheckedTake) -> Iterator[Issue]:
    if not any(len(columns[TIME]) > 1 for columns in checked.tables.values()):
        yield Issue("no stream has more than one row")


def declared_counts(checked: CheckedTake) -> Iterator[Issue]:
    tables = checked.recorded.tables
    for name, declared in checked.recorded.meta.recorder_counts.items():
        columns = tables.get(name, {})
        if (rows := len(columns.get(TIME, ()))) != declared:
            message = f"sim_meta declares {declared} rows but there are {rows}"
            yield Issue(message, name, time_at(columns, declared))
    yield from _declared_joints(checked)
    if STATE.name in tables and not (checked.recorded.scene or checked.recorded.foreign):
        yield Issue("it is missing, so the simulator's states cannot be replayed", SCENE)


def _declared_joints(checked: CheckedTake) -> Iterator[Issue]:
    """Compare the joints' columns with their names, unless another tool made the take."""
    meta = checked.take.meta
    if checked.recorded.foreign or meta.source == "imported" or meta.imported_from:
        return
    for name, arm in checked.take.arms.items():
        declared = len(meta.arms[name].joint_names)
        for kind, stream in (("joints", arm.joints), ("command", arm.command)):
            if stream and (found := stream.position.shape[1]) != declared:
                message = f"sim_meta declares {declared} joints but there are {found}"
                yield Issue(message, checked.group(name, kind), checked.window[0])


def unequal_columns(checked: CheckedTake) -> Iterator[Issue]:
    for name, columns in checked.recorded.tables.items():
        lengths = sorted((len(values), column) for column, values in columns.items())
        if lengths and lengths[0][0] != lengths[-1][0]:
            (fewest, short), (most, long) = lengths[0], lengths[-1]
            message = f"{short} has {fewest} rows and {long} has {most}"
            yield Issue(message, name, time_at(columns, fewest))


def non_finite(checked: CheckedTake) -> Iterator[Issue]:
    start_s, end_s = checked.window
    for name, columns in (checked.even.tables | checked.tables).items():
        if name in checked.finite:
            continue
        t = columns[TIME]
        trimmed_off = False if name in checked.tables else (t < start_s) | (t > end_s)
        for column, values in columns.items():
            if len(bad := np.flatnonzero(~(np.isfinite(values) | trimmed_off))):
                message = f"{len(bad)} value(s) are not finite, the first being {values[bad[0]]}"
                yield Issue(message, f"{name}/{column}", time_at(columns, bad[0]))


def quaternions(checked: CheckedTake) -> Iterator[Issue]:
    for (name, column), lengths in checked.quaternion_lengths.items():
        if len(bad := np.flatnonzero(np.abs(lengths - 1) > checked.limits.quaternion_tolerance)):
            message = f"{len(bad)} quaternion(s) are not of length 1: {lengths[bad[0]]:.4g}"
            yield Issue(message, f"{name}/{column}", time_at(checked.tables[name], bad[0]))


def stale_layout(checked: CheckedTake) -> Iterator[Issue]:
    """Compare where each object began with its layout, but for height: it may have been dropped."""
    first = checked.recorded.take().objects if checked.window[0] else checked.take.objects
    for name, position in checked.recorded.placed.items():
        if name in first:
            distance = np.linalg.norm(first[name].values[0, :2] - position[:2])
            if distance > checked.limits.layout_tolerance_m:
                message = f"its layout puts {name} {distance * 1000:.0f} mm from where it began"
                yield Issue(message, SCENE, 0.0)
