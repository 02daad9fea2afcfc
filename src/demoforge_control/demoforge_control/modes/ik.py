"""An arm's tool follows a tracked hand, by differential inverse kinematics."""

from dataclasses import dataclass
from typing import Literal, Self

from demoforge_control.controller.goal import Goal
from demoforge_control.controller.stored_array import StoredArray
from demoforge_control.modes.base import Arm, Move
from demoforge_control.modes.pursuit import TRACKING_LOST, Pursuit
from demoforge_control.safety.limits import Step
from demoforge_core.geometry.poses import blend
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_robot.kinematics.forward import Posture

OUT_OF_REACH = Refusal(RefusalCode.OUT_OF_REACH, "the arm is as near to the hand as it can get")

_FILTER_HZ = 60
_SEARCH_EVERY_S = 0.2


@dataclass
class Ik:
    pursuit: Pursuit
    filtered: StoredArray
    in_reach: bool = True
    ticks: int = 0
    kind: Literal["ik"] = "ik"

    @classmethod
    def begin(cls, arm: Arm, now: Posture, goal: Goal, scale: float) -> Self:
        return cls(Pursuit.begin(now.tool, goal, scale), now.tool)

    def move(self, arm: Arm, now: Posture, goal: Goal, budget_rad: float) -> Move:
        config, pursuit = arm.config, self.pursuit
        if pursuit.will_anchor(goal):
            self.filtered = now.tool
        target = pursuit.target(arm, now.tool, goal)
        if not goal.tracked:
            return Move(Step(now), now.tool, status=TRACKING_LOST)
        kept = config.ik.vr_target_filter ** (_FILTER_HZ * config.period_s)
        self.filtered = target = blend(self.filtered, target, 1 - kept)
        step = arm.solver.step(now, target, pursuit.start, budget_rad)
        self.ticks += 1
        if self.ticks % round(_SEARCH_EVERY_S * config.rate_hz) == 0:
            self.in_reach = arm.solver.reaches(step.posture, target)
        return Move(step, target, status=None if self.in_reach else OUT_OF_REACH)
