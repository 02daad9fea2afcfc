"""The arm stays where it is, and only its gripper follows the tracked input."""

from dataclasses import dataclass
from typing import Literal, Self

from demoforge_control.controller.goal import Goal
from demoforge_control.modes.base import Arm, Move
from demoforge_control.safety.limits import Step
from demoforge_robot.kinematics.forward import Posture


@dataclass
class Grasping:
    kind: Literal["grasp"] = "grasp"

    @classmethod
    def begin(cls, arm: Arm, now: Posture, goal: Goal, scale: float) -> Self:
        return cls()

    def move(self, arm: Arm, now: Posture, goal: Goal, budget_rad: float) -> Move:
        return Move(Step(now), now.tool)
