"""A mobile base moves at the velocity that the sticks ask for, along its own heading."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from demoforge_control.controller.goal import Goal
from demoforge_control.controller.stored_array import StoredArray
from demoforge_control.modes.base import Arm, Move
from demoforge_control.safety.limits import Step
from demoforge_core.geometry.poses import rotation_from_rpy, yaw_of
from demoforge_robot.kinematics.forward import Posture

# In m/s² and rad/s². A stick can be flicked in no time, and the arms on the base would whip.
_ACCELERATION = 2.0


@dataclass
class Locomotion:
    velocity: StoredArray
    kind: Literal["locomotion"] = "locomotion"

    @classmethod
    def begin(cls, arm: Arm, now: Posture, goal: Goal, scale: float) -> Self:
        return cls(np.zeros(4))

    def move(self, arm: Arm, now: Posture, goal: Goal, budget_rad: float) -> Move:
        most = _ACCELERATION * arm.config.period_s
        self.velocity = goal.velocity.clip(self.velocity - most, self.velocity + most)
        if not self.velocity.any():
            return Move(Step(now), now.tool)
        linear = rotation_from_rpy(yaw=yaw_of(now.tool)).dot(self.velocity[:3])
        twist = np.array([*linear, 0, 0, self.velocity[3]]) * arm.config.period_s
        change = np.linalg.lstsq(arm.kinematics.jacobian(now.joints)[1], twist, rcond=None)[0]
        step = arm.limits.toward(now, now.joints + change, None, budget_rad)
        return Move(step, step.posture.tool)
