"""Checks that a take's streams agree on the time."""

from collections.abc import Iterator

import numpy as np

from demoforge_core.geometry.pose_arrays import continuous
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import JointStream, StateStream, VectorStream
from demoforge_data.checks.findings import CheckedTake, Issue, time_at
from demoforge_data.take.lag import Lag, best_lag
from demoforge_data.take.vectors.layout import STAMP, TIME

_SPEED_STEP_S = 0.05
_MAX_SPEED_SPAN_S = 3600
# A shift counts only where it explains most of the difference between two signals.
_CONVINCING = 0.6
# A steady speed says nothing of time.
_MIN_SPEED_SPREAD = 0.3
_YEAR_2001_S = 1e9
# A radian counts as 0.3 m, and turns a quaternion by half of that.
_TOOL_WEIGHTS = np.array([1, 1, 1, 0.6, 0.6, 0.6, 0.6])


def mixed_clocks(checked: CheckedTake) -> Iterator[Issue]:
    for name, delays in _delays(checked).items():
        if len(rows := np.flatnonzero(np.abs(delays) > checked.limits.max_clock_offset_s)):
            message = f"its stamps are on another clock, {abs(delays[rows[0]]):.6g} s away"
            at_s = time_at(checked.tables[name], rows[0])
            yield Issue(message, f"{name}/{STAMP}", at_s)


def stamped_late(checked: CheckedTake) -> Iterator[Issue]:
    """Find the streams that are stamped late: by their own stamps, or else by what moved when."""
    late = dict(_by_motion(checked)) | dict(_by_stamps(checked))
    for name, (seconds, evidence, at_s) in late.items():
        shift_s = checked.marks.shifts_s.get(name, 0.0) - seconds
        mend = f"`dataset mark --shift {name}={shift_s:.3f}` undoes that"
        yield Issue(f"it is stamped {seconds:.3f} s late, going by {evidence}; {mend}", name, at_s)


_Lateness = Iterator[tuple[str, tuple[float, str, float | None]]]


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


def _by_stamps(checked: CheckedTake) -> _Lateness:
    limits = checked.limits
    for name, delays in _delays(checked).items():
        late = (delays > limits.max_lateness_s) & (delays <= limits.max_clock_offset_s)
        # A few rows that were written late are a gap, not a late stream.
        if late.mean() > 0.25:
            at_s = time_at(checked.tables[name], int(late.argmax()))
            yield name, (float(np.median(delays[late])), "its own stamps", at_s)


def _by_motion(checked: CheckedTake) -> _Lateness:
    limits, sim, start_s = checked.limits, checked.take.sim, checked.window[0]
    for arm_name, arm in checked.take.arms.items():
        if not (joints := arm.joints) or not _moves(joints, limits.min_motion):
            continue
        names = {s: checked.group(arm_name, s) for s in ("joints", "command", "tcp")}
        behind_state = _behind_state(joints, sim.state) if sim else None
        behind_tcp = _behind_tcp(joints, arm.tcp) if arm.tcp else 0.0
        tracking = _behind_command(joints, arm.command) if arm.command else 0.0
        late_s, evidence = max(behind_tcp, 0.0), names["tcp"]
        if behind_state is not None:
            late_s, evidence = behind_state, "the simulator's state"
        elif tracking - late_s > limits.max_tracking_lag_s:
            late_s, evidence = tracking, f"{names['command']}, tracking lag included"
        for name, seconds, why in (
            (names["joints"], late_s, evidence),
            (names["tcp"], late_s - behind_tcp if arm.tcp else 0.0, "the joints' motion"),
            (names["command"], late_s - tracking if arm.command else 0.0, "the joints' motion"),
        ):
            if seconds > limits.max_lateness_s:
                yield name, (seconds, why, start_s)


def _moves(joints: JointStream, min_motion: float) -> bool:
    return bool(min_motion < np.ptp(joints.position, axis=0).max(initial=0) < np.inf)


def _seconds(lag: Lag) -> float:
    return lag.seconds if lag.residual < _CONVINCING * lag.unshifted_residual else 0.0


def _behind_command(joints: JointStream, command: JointStream) -> float:
    if command.position.shape[1] != joints.position.shape[1]:
        return 0.0
    return _seconds(best_lag(command.t, command.position, joints.t, joints.position))


def _behind_state(joints: JointStream, state: StateStream) -> float | None:
    """Measure how far the joints trail the simulator's state, in seconds.

    It goes by the joint that moves most, and is None if that is not found in `qpos`.
    """
    joint = joints.position[:, np.ptp(joints.position, axis=0).argmax()]
    qpos = state.qpos
    unlike = np.abs(qpos.min(axis=0) - joint.min()) + np.abs(qpos.max(axis=0) - joint.max())
    lag = best_lag(state.t, qpos[:, [unlike.argmin()]], joints.t, joint[:, None])
    return lag.seconds if lag.residual < 0.1 * joint.std() else None


def _behind_tcp(joints: JointStream, tcp: VectorStream) -> float:
    """Measure how far the joints trail the tool's pose, by their speeds, in seconds."""
    span_s = min(float(np.nan_to_num(joints.t[-1] - joints.t[0])), _MAX_SPEED_SPAN_S)
    t = joints.t[0] + np.arange(0, span_s, _SPEED_STEP_S)
    if len(t) < 3:
        return 0.0
    # A wrist may turn the tool without moving it.
    tool = continuous(tcp.values) * _TOOL_WEIGHTS
    speeds = _speed(t, tcp.t, tool), _speed(t, joints.t, joints.position)
    if min(speeds[0].std(), speeds[1].std()) < _MIN_SPEED_SPREAD:
        return 0.0
    return _seconds(best_lag(t[1:], speeds[0], t[1:], speeds[1]))


def _speed(grid: Array, t: Array, values: Array) -> Array:
    """Give a motion's speed on a grid, as one column with a mean of 1."""
    steps = np.linalg.norm(np.diff([np.interp(grid, t, column) for column in values.T]), axis=0)
    return np.asarray(steps[:, None] / (steps.mean() or 1))
