"""Checks that a take's streams agree on the time."""

from collections.abc import Iterator

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_data.checks.findings import CheckedTake, Issue, time_at
from demoforge_data.take.vectors.layout import STAMP, TIME

_YEAR_2001_S = 1e9


def mixed_clocks(checked: CheckedTake) -> Iterator[Issue]:
    for name, delays in _delays(checked).items():
        if len(rows := np.flatnonzero(np.abs(delays) > checked.limits.max_clock_offset_s)):
            message = f"its stamps are on another clock, {abs(delays[rows[0]]):.6g} s away"
            at_s = time_at(checked.tables[name], rows[0])
            yield Issue(message, f"{name}/{STAMP}", at_s)


def _delays(checked: CheckedTake) -> dict[str, Array]:
    """Measure, by group, how long after its stamp each row's time is."""
    zeros = {name: c[STAMP] - c[TIME] for name, c in checked.tables.items() if STAMP in c}
    zero_s = checked.take.meta.started_at.timestamp()
    if checked.recorded.foreign or checked.take.meta.imported_from:
        # Its start is known only roughly, so the promptest stream of the main clock stands in.
        medians = np.array([np.median(each) for each in zeros.values()])
        medians = medians[np.isfinite(medians)]
        if (medians > _YEAR_2001_S).any():
            medians = medians[medians > _YEAR_2001_S]
        if len(medians):
            middle = np.sort(medians)[len(medians) // 2]
            zero_s = medians[np.abs(medians - middle) <= checked.limits.max_clock_offset_s].max()
    return {name: zero_s - each for name, each in zeros.items()}


def late_by_stamps(checked: CheckedTake) -> Iterator[tuple[str, float, float | None]]:
    """Yield each group whose times are not its stamps', with its lateness and where that begins."""
    limits, delays = checked.limits, _delays(checked)
    for name, each in delays.items():
        late = (each > limits.max_lateness_s) & (each <= limits.max_clock_offset_s)
        # Another tool's promptest stream sets the time, so only our own can be early.
        if not (late.any() or checked.recorded.foreign or checked.take.meta.imported_from):
            late = (-each > limits.max_lateness_s) & (-each <= limits.max_clock_offset_s)
        # A few rows that were written late are a gap, not a late stream.
        if np.count_nonzero(late) > len(late) / 4:
            yield (
                name,
                float(np.median(each[late])),
                time_at(checked.tables[name], int(late.argmax())),
            )
