"""The follower's tool repeats the motion of the leader's tool since the moment of engaging."""

from dataclasses import dataclass
from typing import Literal, Self

from demoforge_control.modes.anchor import Anchor
from demoforge_control.modes.base import Arm, Move
from demoforge_control.safety import gates
from demoforge_control.safety.keep_out import push_out
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.refusal import Refusal
from demoforge_robot.kinematics.forward import Posture


@dataclass
class EefDelta:
    anchor: Anchor
    scale: float
    kind: Literal["eef_delta"] = "eef_delta"

    @staticmethod
    def refusal(arm: Arm, now: Posture, leader: Array) -> Refusal | None:
        return gates.bad_anchor(now, arm.ik, arm.config)

    @classmethod
    def begin(cls, arm: Arm, now: Posture, leader: Array, scale: float) -> Self:
        return cls(Anchor(arm.kinematics.forward(leader), now.tool), scale)

    def move(self, arm: Arm, now: Posture, leader: Array, budget_rad: float) -> Move:
        target = self.anchor.target(arm.kinematics.forward(leader), self.scale, arm.align)
        # So the tool slides along a keep-out shape instead of stopping at it.
        target[:3, 3] = push_out(arm.config.keep_out, target[:3, 3].tolist())
        return Move(arm.stepper.step(now, target, self.anchor.follower, budget_rad), target)
