"""The arm goes slowly to its home, along the straight line in joint space."""

from dataclasses import dataclass
from typing import Literal

from demoforge_control.drives.base import Arm, Move
from demoforge_control.stored import StoredArray
from demoforge_robot.kinematics import Posture


@dataclass
class Homing:
    home: StoredArray
    kind: Literal["home"] = "home"

    def move(self, arm: Arm, now: Posture, budget_rad: float) -> Move:
        step = arm.limits.toward(now, self.home, None, arm.slowly(budget_rad))
        # Nobody is steering, so there is no point in waiting for a rejection to pass.
        end = step.rejection if step.posture is now else None
        return Move(step, arm.kinematics.forward(self.home), end)
