"""What the solvers share: one measure of error, and the joints' limits."""

import math
from collections.abc import Callable

import numpy as np

from demoforge_core.poses import Array, Pose, difference
from demoforge_robot.kinematics import CHARACTERISTIC_LENGTH, Kinematics, Posture

Inverse = Callable[[Array, Array], Array]
"""From a Jacobian and an error to a step of the joints."""


def pose_error(tool: Pose, target: Pose) -> Array:
    """In metres throughout: a radian counts as CHARACTERISTIC_LENGTH."""
    shift, turn = difference(tool, target)
    return np.concatenate([shift, turn * CHARACTERISTIC_LENGTH])


def size(error: Array) -> float:
    return math.hypot(*error.tolist())


class Solver:
    """It keeps nothing between steps, so one can take over from another at any tick."""

    def __init__(self, kinematics: Kinematics, margin_rad: float) -> None:
        self._kinematics = kinematics
        ranges = np.add(kinematics.chain.limits, (margin_rad, -margin_rad))
        self._ranges, (self._low, self._high) = ranges.tolist(), ranges.T

    def step(self, now: Posture, target: Pose, error: Array) -> Array:
        """`error` is the `pose_error` between the two."""
        raise NotImplementedError

    def _advance(self, joints: Array, jacobian: Array, error: Array, inverse: Inverse) -> Array:
        """A joint that would pass its limit stops there, and the others make up for it."""
        wanted = joints + inverse(jacobian, error)
        if all(
            low <= q <= high for q, (low, high) in zip(wanted.tolist(), self._ranges, strict=True)
        ):
            return wanted
        low, high = np.minimum(self._low, joints), np.maximum(self._high, joints)
        allowed = np.minimum(np.maximum(wanted, low), high)
        stopped = allowed != wanted
        taken = (allowed - joints) * stopped
        rest = inverse(jacobian * ~stopped, error - jacobian.dot(taken))
        return np.asarray(np.clip(joints + taken + rest, low, high))
