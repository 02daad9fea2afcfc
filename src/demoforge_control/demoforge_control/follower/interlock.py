"""Decides whether a command may move the arm, and stops the arm when none may."""

import math
from dataclasses import dataclass

import numpy as np

from demoforge_control.follower.config import FollowerConfig
from demoforge_control.follower.relay import Relay
from demoforge_control.safety.guard import MOVED_RAD, largest
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import NS, ControlSample, JointSample, Mode

# An arm at full speed needs about this much to brake. Pulling its target back would reverse it.
_BRAKING_RAD = 0.01
_NOT_ENGAGED = Refusal(
    RefusalCode.NOT_ENGAGED,
    "the commands are not from a controller that was engaged for this arm, from "
    "where it stands. Stop any played bag or other rig, and engage again",
)
_NOT_FINITE = Refusal(RefusalCode.BAD_INPUT, "a command is not finite. Engage again")


@dataclass(frozen=True)
class Faults:
    """What the bridge has found wrong around the arm."""

    second_publisher: Refusal | None = None
    driver: Refusal | None = None
    """Why the driver ignores commands."""
    gripper: Refusal | None = None
    reported: Refusal | None = None
    """What the driver says is wrong, such as a hot servo. It holds the arm itself."""


class Interlock:
    """Lets commands through only while the arm is engaged, homing or run by a policy.

    Such a motion counts if the bridge saw it begin from rest with no fault, its first command is
    near the arm, and its controller keeps reporting that it acts on this bridge's latest readings.
    A played bag or another rig's controller cannot do that. Any fault ends the motion for good.
    """

    def __init__(self, config: FollowerConfig, relay: Relay) -> None:
        self.fault: Refusal | None = None
        """Why the arm cannot be driven, as of the last `check`."""
        self.mode = Mode.DISENGAGED
        """The controller's, as last reported."""
        self._config, self._relay = config, relay
        self._refusal: Refusal | None = _NOT_ENGAGED
        """Why no motion counts, until the controller is next seen at rest."""
        self._report_ns, self._reported_s = 0, -math.inf
        self._moving = False
        self._goal = np.zeros(0)
        self._realign_rad: float | None = None
        """If set, the driver's target is to be brought within this of the arm."""

    def on_report(self, report: ControlSample, now_s: float) -> None:
        follows_us = self._relay.has_passed_on(report.follower_stamp_ns)
        is_ours = follows_us and self.hears_a_controller(now_s)
        if not report.mode.moves_the_arm:
            self._refusal = None
        elif self._refusal is not _NOT_FINITE and (self._refusal or not is_ours):
            self._refusal = _NOT_ENGAGED
        self.mode, self._report_ns, self._reported_s = report.mode, report.stamp_ns, now_s

    def hears_a_controller(self, now_s: float) -> bool:
        return now_s - self._reported_s <= self._config.stale_s

    def is_driven(self, now_s: float) -> bool:
        return self.mode.moves_the_arm and not self._refusal and self.hears_a_controller(now_s)

    def on_command(self, command: JointSample, rival: Refusal | None, now_s: float) -> Array | None:
        """Give the target to send for a command, if any. `rival` is as of after its arrival."""
        relay, goal = self._relay, command.position
        self._refusal = rival or self._refusal
        # NaN passes every comparison with a limit.
        if not all(map(math.isfinite, [*goal.tolist(), command.gripper])):
            self._refusal = _NOT_FINITE
            return None
        if abs(command.stamp_ns - self._report_ns) > self._config.stale_s * NS:
            return None
        before, self._goal = self._goal, goal
        if not self.is_driven(now_s):
            # A controller at rest changes its command only to follow an arm that was moved.
            if self._goal_is_elsewhere() and not np.array_equal(goal, before):
                self._realign_rad = MOVED_RAD
            return None
        if not relay.knows_the_pose(now_s):
            return None
        if not self._moving and largest(goal - relay.measured) > self._config.max_lead_rad:
            self._refusal = _NOT_ENGAGED
            return None
        self._moving = True
        return relay.step(goal, now_s)

    def check(self, faults: Faults, now_s: float) -> Array | None:
        """Update `fault`, and give the target that keeps the arm where it is, if one is due."""
        relay = self._relay
        cause = faults.second_publisher or faults.reported or relay.fault(now_s) or faults.driver
        cause = cause or relay.gripper_fault(now_s) or faults.gripper
        if cause:
            self._refusal, self._realign_rad = cause, _BRAKING_RAD
        # It outlasts its cause until the controller has disengaged, so that none goes unnoticed.
        self.fault = cause or (self._refusal if self.hears_a_controller(now_s) else None)
        if self.is_driven(now_s) or not relay.knows_the_pose(now_s):
            return None
        if self._moving:
            return self.stop(now_s)
        if faults.driver and not faults.second_publisher:
            # So that the arm does not return to an old target when it obeys again.
            return relay.stop(MOVED_RAD)
        if self._realign_rad is None or cause:
            return None
        tolerance_rad, self._realign_rad = self._realign_rad, None
        return relay.stop(tolerance_rad)

    def stop(self, now_s: float) -> Array | None:
        """Give the target that stops a moving arm where it is, if it would not stop there."""
        if not (self._moving and self._relay.knows_the_pose(now_s)):
            return None
        self._moving = False
        return self._relay.stop(MOVED_RAD if self._goal_is_elsewhere() else _BRAKING_RAD)

    def _goal_is_elsewhere(self) -> bool:
        """Tell whether the controller's command is more than a step from the driver's target."""
        sent = self._relay.sent
        return bool(sent.size) and largest(self._goal - sent) > self._config.max_step_rad
