"""The follower slowly approaches the leader's pose, and from then on mirrors it."""

import math
from dataclasses import dataclass
from typing import Literal, Self

from demoforge_control.controller.leader_track import unwrap
from demoforge_control.controller.stored_array import StoredArray
from demoforge_control.modes.base import Arm, Move
from demoforge_control.safety.guard import largest
from demoforge_control.safety.limits import Step
from demoforge_core.geometry.poses import Array, wrap
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_robot.kinematics.forward import Posture

_ARRIVED_RAD = 0.02
# So that a leader which only just passed the gate is not disengaged for a tremble.
_GAP_MARGIN = 1.2


@dataclass
class Mirror:
    turns: StoredArray
    """The whole turns between the leader's angles and the arm's."""
    tool: StoredArray
    approaching: bool = True
    kind: Literal["joint"] = "joint"

    @staticmethod
    def refusal(arm: Arm, now: Posture, leader: Array) -> Refusal | None:
        return _too_far(arm, wrap(now.joints - leader), arm.config.max_gap_rad)

    @classmethod
    def begin(cls, arm: Arm, now: Posture, leader: Array, scale: float) -> Self:
        return cls(unwrap(leader, now.joints) - leader, now.tool)

    def move(self, arm: Arm, now: Posture, leader: Array, budget_rad: float) -> Move:
        goal = leader + self.turns
        target = arm.kinematics.forward(goal)
        if self.approaching:
            if reason := _too_far(arm, now.joints - goal, _GAP_MARGIN * arm.config.max_gap_rad):
                return Move(Step(now), now.tool, ended=True, cause=reason)
            self.approaching = largest(now.joints - goal) > _ARRIVED_RAD
            budget_rad = arm.slow_budget(budget_rad)
        return Move(arm.limits.toward(now, goal, self.tool, budget_rad), target)


def _too_far(arm: Arm, needed: Array, limit_rad: float) -> Refusal | None:
    joints = enumerate(zip(arm.kinematics.chain.joints, needed.tolist(), strict=True), 1)
    turns = [
        f"joint {number} ({name}) by {turn:+.2f} rad, which is {abs(math.degrees(turn)):.0f} "
        f"degrees in its {'positive' if turn > 0 else 'negative'} direction"
        for number, (name, turn) in joints
        if abs(turn) > limit_rad
    ]
    if not turns:
        return None
    return Refusal(RefusalCode.LEADER_FAR, f"turn the leader's {'; '.join(turns)}")
