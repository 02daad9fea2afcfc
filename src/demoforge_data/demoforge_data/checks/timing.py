"""Checks of when a take's rows were sampled."""

from collections.abc import Iterator

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.limits import MIN_SAMPLES_FOR_A_RATE, gap_limit_s, usual_step_s
from demoforge_data.checks.findings import CheckedTake, Issue, time_at
from demoforge_data.take.vectors import layout
from demoforge_data.take.vectors.layout import ARM_GROUPS, TIME, Columns

LEADER = ARM_GROUPS["leader"].name


def time_backwards(checked: CheckedTake) -> Iterator[Issue]:
    for name, columns in checked.tables.items():
        steps = np.diff(columns[TIME])
        if len(back := np.flatnonzero(steps < 0)):
            message = f"time runs backwards by {-steps[back[0]] * 1000:.1f} ms"
            yield Issue(message, name, time_at(columns, back[0]))


def gaps(checked: CheckedTake) -> Iterator[Issue]:
    for name, columns in _periodic(checked).items():
        yield from gaps_in(checked, name, columns[TIME])


def gaps_in(checked: CheckedTake, name: str, t: Array) -> Iterator[Issue]:
    (start_s, end_s), t = checked.window, t[np.isfinite(t)]
    slack = checked.limits.max_missing_end_s
    if len(t) > 1:
        steps = np.diff(t)
        slack = max(slack, limit := _gap_limit(checked, name, steps))
        if count := np.count_nonzero(steps > limit):
            message = f"{count} gap(s), the longest of {steps.max() * 1000:.0f} ms"
            yield Issue(message, name, float(t[steps.argmax()]))
    if len(t) and t[0] - start_s > slack:
        yield Issue(f"it begins {t[0] - start_s:.2f} s after the take", name, start_s)
    if len(t) and end_s - t[-1] > slack:
        yield Issue(f"it ends {end_s - t[-1]:.2f} s before the take", name, float(t[-1]))


def wrong_rate(checked: CheckedTake) -> Iterator[Issue]:
    limits = checked.limits
    for name, expected in (_declared_rates(checked) | limits.rates_hz).items():
        rate = mean_rate(checked.tables[name][TIME]) if name in checked.tables else None
        if rate and abs(rate / expected - 1) > limits.rate_tolerance:
            message = f"its rate is {rate:.1f} Hz, not {expected:g} Hz"
            yield Issue(message, name, time_at(checked.tables[name], 0))


def rates(checked: CheckedTake) -> dict[str, float]:
    found = {name: mean_rate(columns[TIME]) for name, columns in _periodic(checked).items()}
    return {name: rate for name, rate in found.items() if rate}


def mean_rate(t: Array) -> float | None:
    enough = len(t) >= MIN_SAMPLES_FOR_A_RATE and 0 < t[-1] - t[0] < np.inf
    return float((len(t) - 1) / (t[-1] - t[0])) if enough else None


def _periodic(checked: CheckedTake) -> dict[str, Columns]:
    """Pick the groups that have a rate. The rest have a row when something happens."""
    return {
        name: columns
        for name, columns in checked.tables.items()
        if not (name.startswith(layout.CHANNELS) or name.endswith(ARM_GROUPS["servo_inputs"].name))
    }


def _gap_limit(checked: CheckedTake, name: str, steps: Array) -> float:
    if name.endswith(LEADER):
        return checked.limits.max_leader_gap_s
    if checked.limits.max_gap_s:
        return max(checked.limits.max_gap_s, 1.9 * usual_step_s(steps))
    return gap_limit_s(steps)


def _own_rates(checked: CheckedTake) -> dict[str, float]:
    """Give the usual rate of each real arm after the first, whose rate is the take's."""
    groups = [checked.group(arm, "joints") for arm in checked.take.arms][1:]
    steps = {name: np.diff(checked.tables[name][TIME]) for name in groups if name in checked.tables}
    usual_s = {name: float(np.median(each)) for name, each in steps.items() if each.size}
    return {name: 1 / step_s for name, step_s in usual_s.items() if step_s > 0}


def _declared_rates(checked: CheckedTake) -> dict[str, float]:
    meta = checked.take.meta
    declared: dict[str, float] = {}
    if meta.sample_rate_hz:
        # A real arm's driver may publish each of them at a rate of its own.
        together = ("command", "tcp", "wrench") if meta.simulated and not meta.imported_from else ()
        groups = (checked.group(arm, s) for arm in checked.take.arms for s in ("joints", *together))
        declared |= dict.fromkeys(groups, meta.sample_rate_hz)
        if not (meta.simulated or meta.imported_from):
            declared |= _own_rates(checked)
    if meta.camera_fps:
        declared |= {camera + layout.FRAMES: meta.camera_fps for camera in checked.take.cameras}
    with_camera = {name: meta.cameras.get(name) for name in checked.take.cameras}
    return declared | {
        name + layout.FRAMES: c.fps for name, c in with_camera.items() if c and c.fps
    }
