"""Each of the follower's joints repeats the motion of the leader's since the moment of engaging."""

from dataclasses import dataclass
from typing import Literal, Self

from demoforge_control.controller.stored_array import StoredArray
from demoforge_control.modes.base import Arm, Move
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.refusal import Refusal
from demoforge_robot.kinematics.forward import Posture


@dataclass
class JointDelta:
    leader: StoredArray
    follower: StoredArray
    tool: StoredArray
    scale: float
    kind: Literal["joint_delta"] = "joint_delta"

    @staticmethod
    def refusal(arm: Arm, now: Posture, leader: Array) -> Refusal | None:
        return None

    @classmethod
    def begin(cls, arm: Arm, now: Posture, leader: Array, scale: float) -> Self:
        return cls(leader, now.joints, now.tool, scale)

    def move(self, arm: Arm, now: Posture, leader: Array, budget_rad: float) -> Move:
        goal = self.follower + self.scale * (leader - self.leader)
        step = arm.limits.toward(now, goal, self.tool, budget_rad)
        return Move(step, arm.kinematics.forward(goal))
