"""What the solvers share: one measure of error, and the joints' limits."""

import math
from collections.abc import Callable

import numpy as np

from demoforge_core.geometry.poses import Array, Pose, difference
from demoforge_robot.kinematics.forward import CHARACTERISTIC_LENGTH_M, Kinematics, Posture
from demoforge_robot.kinematics.joint_range import JointRange

Inverse = Callable[[Array, Array], Array]
"""From a Jacobian and an error to a step of the joints."""


def pose_error(tool: Pose, target: Pose) -> Array:
    """Give the six errors from one pose to another, in metres.

    A radian counts as CHARACTERISTIC_LENGTH_M.
    """
    shift, turn = difference(tool, target)
    return np.concatenate([shift, turn * CHARACTERISTIC_LENGTH_M])


def size(error: Array) -> float:
    """Give an error's Euclidean norm."""
    return math.hypot(*error.tolist())


class Solver:
    """The base of the differential IK solvers.

    It keeps nothing between steps, so one can take over from another at any tick.
    """

    def __init__(self, kinematics: Kinematics, margin_rad: float) -> None:
        self._kinematics = kinematics
        self._range = JointRange(kinematics.chain, margin_rad)

    def step(self, now: Posture, target: Pose, error: Array) -> Array:
        """Give joints that bring the tool nearer the target. `error` is their `pose_error`."""
        raise NotImplementedError

    def _advance(self, joints: Array, jacobian: Array, error: Array, inverse: Inverse) -> Array:
        """Take one step within the joints' limits.

        A joint that would pass its limit stops there, and the others make up for it.
        """
        wanted = joints + inverse(jacobian, error)
        if self._range.holds(wanted):
            return wanted
        low, high = self._range.around(joints)
        allowed = np.minimum(np.maximum(wanted, low), high)
        stopped = allowed != wanted
        taken = np.where(stopped, allowed - joints, 0.0)
        rest = inverse(np.where(stopped, 0.0, jacobian), error - jacobian.dot(taken))
        return np.asarray(np.clip(joints + taken + rest, low, high))
