"""The arm follows a policy's actions, each spread over the time until the next is due."""

from dataclasses import dataclass
from typing import Literal, Self

from demoforge_control.controller.gripper import Grip
from demoforge_control.controller.stored_array import StoredArray
from demoforge_control.modes.base import Arm, Move
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import NS, JointSample
from demoforge_robot.kinematics.forward import Posture

_MAX_SPREAD_S = 0.1


@dataclass
class PolicyMode:
    goal: StoredArray
    grip: Grip
    tool: StoredArray
    action_ns: int = 0
    ticks_left: int = 1
    ticks_silent: int = 0
    kind: Literal["policy"] = "policy"

    @classmethod
    def begin(cls, now: Posture, grip: Grip) -> Self:
        return cls(now.joints, grip, now.tool)

    def accept(self, arm: Arm, action: JointSample) -> None:
        spread_s = min((action.stamp_ns - self.action_ns) / NS, _MAX_SPREAD_S)
        self.goal, self.grip = action.position, Grip.of(action)
        self.ticks_left = max(round(spread_s * arm.config.rate_hz), 1)
        self.action_ns, self.ticks_silent = action.stamp_ns, 0

    def move(self, arm: Arm, now: Posture, budget_rad: float) -> Move:
        goal = self.goal
        if self.ticks_left > 1:
            goal = now.joints + (goal - now.joints) / self.ticks_left
            self.ticks_left -= 1
        self.ticks_silent += 1
        cause = None
        if self.ticks_silent * arm.config.period_s > arm.config.stale_s:
            goal = now.joints
            cause = Refusal(RefusalCode.POLICY_STALE, f"no action for {arm.config.stale_s} s")
        step = arm.limits.toward(now, goal, self.tool, budget_rad)
        return Move(step, arm.kinematics.forward(self.goal), cause is not None, cause)
