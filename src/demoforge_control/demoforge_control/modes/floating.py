"""A free gripper follows a tracked hand, at a velocity that a PD law gives."""

from dataclasses import dataclass
from typing import Literal, Self

from demoforge_control.controller.goal import Goal
from demoforge_control.controller.stored_array import StoredArray
from demoforge_control.modes.base import Arm, Move
from demoforge_control.modes.pursuit import TRACKING_LOST, Pursuit
from demoforge_control.safety.limits import Step
from demoforge_core.geometry.poses import Array, difference, moved
from demoforge_robot.kinematics import floating
from demoforge_robot.kinematics.forward import Posture


@dataclass
class Floating:
    pursuit: Pursuit
    last_target: StoredArray
    kind: Literal["floating"] = "floating"

    @classmethod
    def begin(cls, arm: Arm, now: Posture, goal: Goal, scale: float) -> Self:
        return cls(Pursuit.begin(now.tool, goal, scale), now.tool)

    def move(self, arm: Arm, now: Posture, goal: Goal, budget_rad: float) -> Move:
        pursuit, gains, period_s = self.pursuit, arm.config.floating, arm.config.period_s
        last = now.tool if pursuit.will_anchor(goal) else self.last_target
        self.last_target = pursuit.target(arm, now.tool, goal)
        if not goal.tracked:
            return Move(Step(now), now.tool, status=TRACKING_LOST)
        errors, changes = difference(now.tool, last), difference(last, self.last_target)
        shift = _step(errors[0], changes[0], gains.pos_kp * period_s, gains.pos_kd)
        turn = _step(errors[1], changes[1], gains.orient_kp * period_s, gains.orient_kd)
        joints = floating.inverse(moved(now.tool, shift, turn), now.joints)
        step = arm.limits.toward(now, joints, pursuit.start, budget_rad)
        return Move(step, self.last_target)


def _step(error: Array, change: Array, kp: float, kd: float) -> Array:
    """v = kp e + kd de/dt, solved at the end of the tick, so that any gains are stable."""
    return (kp * (error + change) + kd * change) / (1 + kp + kd)
