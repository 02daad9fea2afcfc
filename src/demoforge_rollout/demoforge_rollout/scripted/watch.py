"""Notices the first step of a script that does not go as it is written."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from demoforge_core.geometry.poses import Array, Pose, invert
from demoforge_robot.ik.path import OutOfReachError, PathIk
from demoforge_rollout.scripted.sight import Sight

_BLOCKED_M = 0.01
_KNOCKED_M = 0.01


@dataclass(frozen=True)
class StepFault:
    arm: str
    step: int
    reason: str
    time_s: float

    def __str__(self) -> str:
        return f"operator.{self.arm}[{self.step}]: {self.reason}"


class StepWatch:
    """Keeps the first `fault`. It explains a failure, and does not by itself make one."""

    def __init__(self, arm: str, sight: Sight, ik: PathIk) -> None:
        self._arm, self._sight, self._ik = arm, sight, ik
        self._places: dict[str, Array] = {}
        self.fault: StepFault | None = None

    def mind(self, bystanders: Iterable[str]) -> None:
        """Remember where the objects are that should stay there."""
        self._places = {name: self._sight.pose(name)[:3, 3] for name in bystanders}

    def note(self, step: int, reason: str) -> None:
        self.fault = self.fault or StepFault(self._arm, step, reason, self._sight.time)

    def check_move(self, step: int, goal: Pose, joints: Array, blend_m: float) -> None:
        """Look at where a move has left the tool and the bystanders."""
        sight = self._sight
        if self.fault:
            return
        gap_m = math.dist(sight.tool[:3, 3], goal[:3, 3])
        if gap_m > blend_m and self._ik.solve(goal, joints) is None:
            self.note(step, str(OutOfReachError(self._ik, goal, joints)))
        elif gap_m > blend_m + _BLOCKED_M:
            x, y, z = (invert(sight.base_T_world) @ goal)[:3, 3]
            self.note(
                step,
                f"the tool stopped {gap_m * 1000:.0f} mm short of ({x:.3f}, {y:.3f}, {z:.3f}) m, "
                "held back by an obstacle or by the controller's limits",
            )
        for name, place in self._places.items():
            if (moved_m := math.dist(sight.pose(name)[:3, 3], place)) > _KNOCKED_M:
                self.note(step, f"{name} was knocked {moved_m * 1000:.0f} mm out of its place")
