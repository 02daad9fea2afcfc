"""Finds a stream that does not change at all while another shows motion. It needs no model."""

from collections.abc import Iterator

import numpy as np

from demoforge_data.checks.agreement import Mismatch, Signal
from demoforge_data.checks.causes import Cause
from demoforge_data.checks.witnesses import ArmWitnesses

_CONTACT_N = 5.0


def frozen_streams(arm: ArmWitnesses) -> Iterator[tuple[str, Mismatch]]:
    """Yield the name of each of an arm's measured streams that is frozen."""
    joints, limits, slack_s = arm.joints, arm.limits, arm.limits.max_lateness_s
    if not joints or not arm.streams.joints:
        return
    if arm.tcp and arm.meta.tool_frame == "base":
        place, poses = Signal(arm.tcp.t, arm.tcp.values[:, :3]), Signal(arm.tcp.t, arm.tcp.values)
        if found := _frozen(joints, place, slack_s, 1.5 * limits.tool_tolerance_m, "the tool"):
            yield "joints", found
        if found := _frozen(poses, joints, slack_s, limits.min_motion, "the arm"):
            yield "tcp", found
    effort = arm.streams.joints.effort
    if not (arm.command and arm.is_recorded_real):
        return
    # An arm that something blocks stands still too, but its efforts then grow.
    if effort is not None and np.ptp(effort, axis=0).any():
        readings = Signal(joints.t, np.hstack([joints.values, effort]))
        command = arm.command.later(arm.tracking_lag_s)
        found = _frozen(readings, command, slack_s, 2 * limits.min_motion, "its command")
        if found and not (
            _is_at_full_effort(Signal(joints.t, effort), found.time_s)
            or _feels_contact(arm, readings, found.time_s)
        ):
            yield "joints", found


def frozen_command(arm: ArmWitnesses) -> Mismatch | None:
    """Find where a real arm moves away from a command that stands still, as lag never makes it."""
    joints, command, limits = arm.joints, arm.command, arm.limits
    if not (joints and command and arm.is_recorded_real):
        return None
    if command.values.shape[1] != joints.values.shape[1] or not arm.is_driven(command.t).all():
        return None
    error = np.abs(joints.at(command.t) - command.values).max(axis=1, keepdims=True)
    drift, least = Signal(command.t, error), 2 * limits.min_motion
    return _frozen(command, drift, limits.max_lateness_s, least, "the arm", rising=True)


def _is_at_full_effort(efforts: Signal, time_s: float) -> bool:
    """Whether a joint has come to its greatest effort, where a stalled servo's reading stays."""
    sizes, held = np.abs(efforts.values), np.abs(efforts.at(np.array([time_s]))[0])
    return bool(((held >= sizes.max(axis=0)) & (held > sizes.min(axis=0))).any())


def _feels_contact(arm: ArmWitnesses, readings: Signal, start_s: float) -> bool:
    """Whether the force on the tool changes while the readings stay as they are at `start_s`."""
    if not (wrench := arm.streams.wrench):
        return False
    still_t = readings.t[(readings.values == readings.at(np.array([start_s]))).all(axis=1)]
    forces = wrench.values[(wrench.t >= start_s) & (wrench.t <= still_t.max(initial=start_s)), :3]
    return len(forces) > 1 and bool(np.ptp(forces, axis=0).max() > _CONTACT_N)


def _frozen(
    still: Signal, moving: Signal, slack_s: float, least: float, what: str, rising: bool = False
) -> Mismatch | None:
    """Find the stretch of equal rows in which `moving` changes most, or if `rising` grows most."""
    starts = np.flatnonzero(np.r_[True, np.diff(still.values, axis=0).any(axis=1)])
    start_s, end_s = still.t[starts], still.t[np.r_[starts[1:], len(still.t)] - 1]
    worst = None
    for run in np.flatnonzero(end_s - start_s > 2 * slack_s):
        first, last = np.searchsorted(moving.t, [start_s[run] + slack_s, end_s[run] - slack_s])
        values = moving.values[first:last]
        change = values - (np.minimum.accumulate(values) if rising else values[:1])
        if (size := float(np.abs(change).max(initial=0))) > (worst.size if worst else least):
            cause = Cause.FROZEN if still.values[starts[run]].any() else Cause.ZERO
            state = "frozen" if cause is Cause.FROZEN else "all zero"
            words = f"it is {state} for {end_s[run] - start_s[run]:.2f} s while {what} moves"
            worst = Mismatch(cause, words, float(start_s[run]), size, 0.0)
    return worst
