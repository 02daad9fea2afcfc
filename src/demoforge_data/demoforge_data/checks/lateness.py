"""Finds the streams that are stamped late or early, by what moved when."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from demoforge_core.geometry.pose_arrays import continuous
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import JointStream, VectorStream
from demoforge_data.checks.arms import STATE_WORDS
from demoforge_data.checks.witnesses import ArmWitnesses
from demoforge_data.take.lag import best_lag
from demoforge_data.take.vectors.layout import STATE

_SPEED_STEP_S = 0.05
_MAX_SPEED_SPAN_S = 3600
# A steady speed says nothing of time.
_MIN_SPEED_SPREAD = 0.3
# A radian counts as 0.3 m, and turns a quaternion by half of that.
_TOOL_WEIGHTS = np.array([1, 1, 1, 0.6, 0.6, 0.6, 0.6])
SAME_SHIFT_S = 0.05


class Lateness(NamedTuple):
    group: str
    seconds: float
    """It is negative for a stream that is early."""
    evidence: str


def arm_lateness(arm: ArmWitnesses) -> Iterator[Lateness]:
    """Measure how late each of an arm's streams is, by whichever of them can be trusted."""
    if not arm.streams.joints or arm.group("joints") not in arm.checked.sound:
        return
    joints, tcp, command = map(arm.group, ("joints", "tcp", "command"))
    limits, by_state, by_servo = arm.limits, arm.joints_by_state, arm.command_by_servo
    tool_s = _tool_behind_joints(arm)
    if by_servo:
        yield Lateness(command, by_servo.late_s, "what the servo was sent")
    if by_state and by_state.mismatch:
        return
    if by_state:
        joints_s, evidence = by_state.late_s, STATE_WORDS
        if joints_s and abs(tool_s) < SAME_SHIFT_S and _follows_only_as_stamped(arm, joints_s):
            yield Lateness(STATE.name, -joints_s, f"{joints} and {command}")
            return
    else:
        joints_s, evidence = _joints_by_vote(arm, tool_s)
        if arm.tracking_lag_s - joints_s > limits.max_tracking_lag_s:
            evidence = f"{command}, tracking lag included"
            if arm.streams.tcp and abs(tool_s) < SAME_SHIFT_S:
                yield Lateness(command, -arm.tracking_lag_s, f"{joints}, tracking lag included")
                return
            joints_s = arm.tracking_lag_s
    yield Lateness(joints, joints_s, evidence)
    if arm.streams.tcp:
        yield Lateness(tcp, joints_s + tool_s, "the joints' motion")
    if not by_servo and arm.tracking_lag_s and joints_s > arm.tracking_lag_s:
        yield Lateness(command, joints_s - arm.tracking_lag_s, "the joints' motion")


def _follows_only_as_stamped(arm: ArmWitnesses, late_s: float) -> bool:
    """Whether the joints trail their command as an arm does, and would not once retimed."""
    longest_s, lag_s = arm.limits.max_tracking_lag_s, arm.tracking_lag_s
    return 0 < lag_s <= longest_s and not -SAME_SHIFT_S < lag_s - late_s <= longest_s


def _joints_by_vote(arm: ArmWitnesses, tool_s: float) -> tuple[float, str]:
    """Blame the joints or the tool for a shift between them, whichever the command fits worse."""
    lag_s, tcp = arm.tracking_lag_s, arm.group("tcp")
    if not lag_s:
        return max(-tool_s, 0.0), tcp
    usual_s = arm.limits.max_tracking_lag_s / 3
    return (-tool_s if abs(lag_s + tool_s - usual_s) < abs(lag_s - usual_s) else 0.0), tcp


def _tool_behind_joints(arm: ArmWitnesses) -> float:
    by_model, joints, tcp = arm.tool_by_joints, arm.streams.joints, arm.streams.tcp
    if by_model and not (by_model.mismatch and arm.model and arm.model.is_guessed):
        return by_model.late_s
    if not (joints and tcp and arm.group("tcp") in arm.checked.sound):
        return 0.0
    is_moving = np.ptp(joints.position, axis=0).max(initial=0) > arm.limits.min_motion
    return _lag_of_speeds(joints, tcp) if is_moving else 0.0


def _lag_of_speeds(joints: JointStream, tcp: VectorStream) -> float:
    """Measure how far the tool's pose trails the joints, in seconds, without a model."""
    t = joints.t[0] + np.arange(0, min(np.ptp(joints.t), _MAX_SPEED_SPAN_S), _SPEED_STEP_S)
    if len(t) < 3:
        return 0.0
    # A wrist may turn the tool without moving it.
    tool = continuous(tcp.values) * _TOOL_WEIGHTS
    speeds = _speed(t, tcp.t, tool), _speed(t, joints.t, joints.position)
    if min(speeds[0].std(), speeds[1].std()) < _MIN_SPEED_SPREAD:
        return 0.0
    lag = best_lag(t[1:], speeds[0], t[1:], speeds[1])
    return -lag.seconds if lag.is_convincing else 0.0


def _speed(grid: Array, t: Array, values: Array) -> Array:
    """Give a motion's speed on a grid, as one column with a mean of 1."""
    steps = np.linalg.norm(np.diff([np.interp(grid, t, column) for column in values.T]), axis=0)
    return np.asarray(steps[:, None] / (steps.mean() or 1))
