"""The arm goes slowly to its home, along the straight line in joint space."""

from dataclasses import dataclass
from typing import Literal

from demoforge_control.controller.stored_array import StoredArray
from demoforge_control.modes.base import Arm, Move
from demoforge_robot.kinematics.forward import Posture

_PATIENCE_S = 0.5
_PROGRESS_RAD = 0.001


@dataclass
class Homing:
    home: StoredArray
    least_lag_rad: float | None = None
    """Since the command got home."""
    waited_ticks: int = 0
    kind: Literal["home"] = "home"

    def awaits_arm(self, arm: Arm, lag_rad: float) -> bool:
        """Tell whether an arm that lags behind the finished command is still coming nearer."""
        self.waited_ticks += 1
        if self.least_lag_rad is None or lag_rad < self.least_lag_rad - _PROGRESS_RAD:
            self.least_lag_rad, self.waited_ticks = lag_rad, 0
        return self.waited_ticks * arm.config.period_s < _PATIENCE_S

    def move(self, arm: Arm, now: Posture, budget_rad: float) -> Move:
        step = arm.limits.toward(now, self.home, None, arm.slow_budget(budget_rad))
        # Nobody is steering, so there is no point in waiting for a rejection to pass.
        return Move(step, arm.kinematics.forward(self.home), step.posture is now, step.rejection)
