"""Moves the reference rig's rows from when they were written to when they were sampled."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from demoforge_data.take.vectors import StoredTake, layout
from demoforge_data.take.vectors.layout import ARM_GROUPS, STAMP, TIME, Columns
from demoforge_formats.reference_rig.vectors import MAX_DELAY_S, stamp_of_zero

_JOINTS = ARM_GROUPS["joints"].name
# In simulation, these have no stamps, but come from the same messages as the joints.
_WITH_THE_JOINTS = (
    *(ARM_GROUPS[stream].name for stream in ("command", "gripper", "control", "leader_filtered")),
    layout.STATE.name,
    layout.OBJECTS,
)
_LATE_S = 0.15


def at_sample_times(stored: StoredTake, shifted: Collection[str] = ()) -> StoredTake:
    """Retime even tables. A group without usable stamps, or `shifted` by hand, keeps its times."""
    start_s, written = stored.meta.started_at.timestamp(), stored.tables
    tables = {
        name: table if name in shifted else _by_stamps(table, start_s)
        for name, table in written.items()
    }
    if stored.meta.simulated and _JOINTS in tables:
        t = written[_JOINTS][TIME]
        for name in set(_WITH_THE_JOINTS) & set(tables) - set(shifted):
            if STAMP in tables[_JOINTS]:
                own, sampled = written[name][TIME], tables[_JOINTS][TIME]
                moved = sampled if len(own) == len(t) else own - np.interp(own, t, t - sampled)
                tables[name] = tables[name] | {TIME: moved}
    # The last samples of a late stream were still in its queue when the take was stopped.
    late_s = max(
        (float(np.median(written[name][TIME] - table[TIME])) for name, table in tables.items()),
        default=0.0,
    )
    duration_s = max(stored.meta.duration_s - (late_s if late_s > _LATE_S else 0), 0)
    return replace(
        stored, meta=stored.meta.model_copy(update={"duration_s": duration_s}), tables=tables
    )


def _by_stamps(table: Columns, start_s: float) -> Columns:
    zero_s = stamp_of_zero(table)
    if zero_s is None or (np.diff(table[STAMP]) < 0).any():
        return {column: values for column, values in table.items() if column != STAMP}
    if abs(zero_s - start_s) <= MAX_DELAY_S:
        zero_s = start_s
    # A stamp of today is a float with steps of 0.2 microseconds.
    t = np.round(table[STAMP] - zero_s, 6)
    return table | {TIME: t, STAMP: start_s + t}
