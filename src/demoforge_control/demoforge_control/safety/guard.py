"""Keeps a command tied to the arm that it drives, whichever controller produces it."""

from dataclasses import dataclass

from demoforge_control.controller.config import GuardConfig
from demoforge_control.controller.stored_array import StoredArray
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.samples import NS, JointSample

MOVED_RAD = 0.002
"""A joint that has changed by more than this was moved. A sensor's noise is less."""

_SOFT_START_SHARE = 0.15
# No joint of a real arm covers more than this between two readings.
_JUMP_RAD = 0.01
_JUMP_RAD_A_SECOND = 3.2


@dataclass
class Guard:
    command: StoredArray
    measured: StoredArray
    measured_ns: int
    ticks_since_seed: int = 0

    @classmethod
    def seed(cls, follower: JointSample) -> "Guard":
        """Make a guard whose first command is the arm's measured pose."""
        return cls(follower.position, follower.position, follower.stamp_ns)

    def reseed(self) -> None:
        """Start again from where the arm is."""
        self.command, self.ticks_since_seed = self.measured, 0

    def jumped(self, follower: JointSample) -> bool:
        """Tell whether the arm was put somewhere else, as by a reset of the simulation."""
        possible = _JUMP_RAD + _JUMP_RAD_A_SECOND * abs(follower.stamp_ns - self.measured_ns) / NS
        if largest(follower.position - self.measured) <= possible:
            return False
        # A simulation that has fallen behind catches up with its command faster than that.
        return largest(follower.position - self.command) >= self.following_error()

    def observe(self, follower: JointSample) -> None:
        self.measured, self.measured_ns = follower.position, follower.stamp_ns

    def following_error(self) -> float:
        return largest(self.command - self.measured)

    def budget(self, config: GuardConfig) -> float:
        """Give the largest joint step that this tick may take, in radians."""
        elapsed_s = self.ticks_since_seed * config.period_s
        if elapsed_s >= config.soft_start_s:
            return config.max_step_rad
        share = _SOFT_START_SHARE + (1 - _SOFT_START_SHARE) * elapsed_s / config.soft_start_s
        return config.max_step_rad * share

    def move(self, joints: Array, config: GuardConfig) -> None:
        """Move the command to `joints`, clamped to the budget in case a mode has exceeded it."""
        step, budget = joints - self.command, self.budget(config)
        within = largest(step) <= budget
        self.command = joints if within else self.command + step.clip(-budget, budget)


def largest(values: Array) -> float:
    """Give the largest magnitude. For a handful of numbers, NumPy's reductions cost far more."""
    return float(max(map(abs, values.tolist())))
