"""Compares the streams of one arm with one another, and with its robot and the simulator."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.pose_arrays import unflatten_all
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import JointStream, VectorStream
from demoforge_data.checks.agreement import MAX_SHIFT_S, Comparison, Mismatch, Reference, Signal
from demoforge_data.checks.causes import joint_repairs
from demoforge_data.checks.findings import CheckedTake
from demoforge_data.checks.poses import ExpectedPoses
from demoforge_data.checks.robots import TakeRobot
from demoforge_data.take.lag import best_lag
from demoforge_data.take.vectors.layout import STATE

# An arm that is free to move comes this near to its command, in radians.
_FREE_TRACKING = 0.1
_TRACKING_SLACK_S = 0.25


class ArmWitnesses:
    """Each comparison is made once, when it is first needed. It is None if it cannot be made."""

    def __init__(self, checked: CheckedTake, robot: TakeRobot, name: str) -> None:
        self.checked, self.robot, self.name = checked, robot, name
        self.streams, self.meta = checked.take.arms[name], checked.take.meta.arms[name]
        self.limits, self.model = checked.limits, robot.arm(name)
        self.joints, self.command = self.signal("joints"), self.signal("command")
        self.tcp = None if self.unusable("tcp") else self.streams.tcp
        self.is_recorded_real = not (checked.is_imported or checked.take.meta.simulated)

    def group(self, stream: str) -> str:
        return self.checked.group(self.name, stream)

    def unusable(self, stream: str) -> str:
        """Say why a stream cannot be interpreted, or give "" if it can."""
        group = self.group(stream)
        if not getattr(self.streams, stream):
            return f"there is no {group}"
        if stream in self.meta.unknown:
            return f"the units of {group} are unknown"
        return "" if group in self.checked.sound else f"{group} is damaged"

    def signal(self, stream: str) -> Signal | None:
        if self.unusable(stream):
            return None
        rows: JointStream = getattr(self.streams, stream)
        names, count = self.meta.joint_names, rows.position.shape[1]
        if len(names) != count:
            names = tuple(f"joint {n + 1}" for n in range(count))
        return Signal(rows.t, rows.position, names)

    @cached_property
    def state(self) -> tuple[Signal, Signal] | None:
        """The positions and the velocities of the arm's joints in the simulator's state."""
        sim, skeleton, names = self.checked.take.sim, self.robot.skeleton, self.meta.joint_names
        if not (sim and skeleton and STATE.name in self.checked.sound):
            return None
        if not (found := skeleton.joints(self.name, names, sim.state.qpos, sim.state.qvel)):
            return None
        return Signal(sim.state.t, found[0], names), Signal(sim.state.t, found[1], names)

    def exact(self, signal: Signal) -> Reference:
        return Reference(signal, self.limits.joint_tolerance, self.limits.max_lateness_s)

    @cached_property
    def joints_by_state(self) -> Comparison | None:
        if not (self.state and self.joints and _alike(self.joints, self.state[0])):
            return None
        return self.exact(self.state[0]).compare(self.joints)

    @cached_property
    def command_by_servo(self) -> Comparison | None:
        servo = self.signal("servo_inputs")
        if not (servo and self.command and _alike(self.command, servo)):
            return None
        return self.exact(servo).compare(self.command)

    @cached_property
    def tool_by_joints(self) -> Comparison | None:
        return self.tool_by(self.joints) if self.joints else None

    def tool_by(self, joints: Signal) -> Comparison | None:
        """Compare the tool's poses with the forward kinematics of these joints."""
        if not (self.tcp and self.model and (expected := self.tool_poses(joints))):
            return None
        if self.model.is_from_scene and not self.checked.is_imported:
            return expected.compare(self.tcp)
        return expected.compare_with_any_tool(self.tcp, self.checked.is_imported)

    def tool_poses(self, joints: Signal) -> ExpectedPoses | None:
        if not self.model or self.meta.tool_frame == "world":
            return None
        if joints.values.shape[1] != len(self.model.kinematics.chain.joints):
            return None
        poses = self.model.kinematics.forward_all(joints.values)
        limits = self.limits
        return ExpectedPoses(joints.t, poses, limits.tool_tolerance_m, limits.max_lateness_s)

    def joints_by_tool(self, mismatch: Mismatch) -> Mismatch | None:
        """Find the mistake in the joints without which they would give the tool's poses."""
        if not (self.joints and self.tcp):
            return None
        rows = np.arange(0, len(self.joints.t), len(self.joints.t) // 32 + 1)
        joints, tcp = self.joints.rows(rows), self.tcp.rows(self.tcp.nearest(self.joints.t[rows]))
        found = unflatten_all(tcp.values)

        def error(values: Array) -> float:
            expected = self.tool_poses(replace(joints, values=values))
            poses = expected.with_tool(tcp, turned=False).poses if expected else np.inf
            return float(np.quantile(np.abs(poses - found).max(axis=(1, 2)), 0.9))

        limit = min(2 * self.limits.tool_tolerance_m, error(joints.values) / 3)
        for repair in joint_repairs(joints.values, joints.names):
            if error(repair.values) < limit:
                return replace(mismatch, cause=repair.cause, words=repair.words)
        return None

    @cached_property
    def tracking_lag_s(self) -> float:
        """How far the joints trail the command, or 0 if that is not clear."""
        joints, command = self.joints, self.command
        if not (joints and command and _alike(joints, command)):
            return 0.0
        if np.ptp(joints.values, axis=0).max() <= self.limits.min_motion:
            return 0.0
        lag = best_lag(command.t, command.values, joints.t, joints.values, MAX_SHIFT_S)
        # A shift that leaves them far apart has only moved something else out of sight.
        is_clear = lag.is_convincing and lag.residual < _FREE_TRACKING
        # In a short take, a moment of contact looks like a long lag.
        return lag.seconds if is_clear and abs(lag.seconds) < np.ptp(joints.t) / 3 else 0.0

    def tracking(self, of_joints: bool) -> Mismatch | None:
        """Find where the joints and the command are apart, and explain it by one of the two."""
        if not (self.joints and self.command and _alike(self.joints, self.command)):
            return None
        found, expected = self.command, self.joints.later(-self.tracking_lag_s)
        if of_joints:
            found, expected = self.joints, self.command.later(self.tracking_lag_s)
        if not len((found := found.rows(self.is_driven(found.t))).t):
            return None
        return Reference(expected, _FREE_TRACKING, _TRACKING_SLACK_S, allows_contact=True).mismatch(
            found
        )

    def is_driven(self, times: Array) -> NDArray[np.bool_]:
        """Tell when the arm had to follow its command. A disengaged one may be moved by hand."""
        control = self.streams.control
        if not control or self.unusable("control") or not control.engaged.any():
            return np.ones(len(times), bool)
        return np.asarray(control.engaged[control.latest(times)] > 0)

    @cached_property
    def target_by_tool(self) -> Comparison | None:
        """The target may be out of reach, so this comparison is loose."""
        target: VectorStream | None = None if self.unusable("target") else self.streams.target
        if not (target and self.tcp):
            return None
        return ExpectedPoses(self.tcp.t, unflatten_all(self.tcp.values), 0.1, 1.0).compare(target)


def _alike(first: Signal, second: Signal) -> bool:
    return first.values.shape[1:] == second.values.shape[1:]
