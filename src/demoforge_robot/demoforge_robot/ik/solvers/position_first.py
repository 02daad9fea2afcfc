"""For fewer than six joints: meet the position, and turn the tool with the freedom that is left."""

import math
from functools import partial

import numpy as np

from demoforge_core.geometry.poses import Array, Pose, difference, limit_step
from demoforge_robot.ik.solvers.base import Solver, size
from demoforge_robot.kinematics.forward import Kinematics, Posture

# As shares of the arm's reach: how fast an outstretched tool curves away from a straight line,
# and how far ahead one tick aims.
_CURVATURE, _LEASH = 0.25, 0.02
_LEASH_RAD = 0.1
# A last joint whose axis is nearer to the tool than this share is used only to turn it. It would
# otherwise spin right round at the edge of reach, to gain a millimetre.
_LEAST_LEVER = 0.05
# Turning stops once the joints yield less than this for each radian of theirs, as they do when the
# elbow is nearly straight. So it never carries the elbow over to its other side.
_LEAST_YIELD = 0.08
_YIELD_CURVATURE = 0.6
# A position that would take this much more of the joints leaves nothing for the orientation.
_STRAINED_RAD = 0.6
_MAX_TURN_RAD = 0.4
_SETTLED_RAD = 3e-4
_CLOSE_M = 2e-5
_POLISHES = 8
_TINY = 1e-12


class PositionFirst(Solver):
    """Solves for the position, and for the orientation in that solution's null space."""

    def __init__(self, kinematics: Kinematics, margin_rad: float, share: float = 1.0) -> None:
        """Each `step` removes that `share` of the error."""
        super().__init__(kinematics, margin_rad)
        self._reach_m, self._share = min(kinematics.chain.reach_m, 1.0), share
        self._carries = np.ones(len(kinematics.chain.joints), bool)
        _, jacobian = kinematics.jacobian(np.zeros(len(self._carries)))
        self._carries[-1] = size(jacobian[:3, -1]) > _LEAST_LEVER * self._reach_m

    def step(self, now: Posture, target: Pose, error: Array) -> Array:
        target = limit_step(now.tool, target, _LEASH * self._reach_m, _LEASH_RAD)
        jacobian, error = self._linearise(now.joints, target)
        return self._advance(now.joints, jacobian, error * self._share, self._inverse)

    def solve(self, joints: Array, target: Pose, iterations: int) -> tuple[Array, float]:
        """Iterate toward the target. Return the joints, and the error of position in metres."""
        for _ in range(iterations):
            before = joints
            joints = self._advance(joints, *self._linearise(joints, target), self._inverse)
            if size(joints - before) < _SETTLED_RAD:
                break
        position_only = partial(self._inverse, turns=False)
        for _ in range(_POLISHES):
            jacobian, error = self._linearise(joints, target)
            if (left_m := size(error[:3])) < _CLOSE_M:
                break
            joints = self._advance(joints, jacobian, error, position_only)
        return joints, left_m

    def _linearise(self, joints: Array, target: Pose) -> tuple[Array, Array]:
        tool, jacobian = self._kinematics.jacobian(joints)
        return jacobian, np.concatenate(difference(tool, target))

    def _inverse(self, jacobian: Array, error: Array, turns: bool = True) -> Array:
        """Give a step of the joints, from a Jacobian and an error in metres and radians."""
        linear, angular, shift = jacobian[:3], jacobian[3:], error[:3]
        directions, levers, motions = np.linalg.svd(np.where(self._carries, linear, 0.0))
        directions, moving, spare = directions[:, : len(levers)], motions[:3], motions[3:]
        damping = _CURVATURE * self._reach_m * size(shift) + _TINY
        inverse = (directions * (levers / (levers * levers + damping))).dot(moving)
        step = shift.dot(inverse)
        share = 1 - size(shift.dot(directions) / (levers + _TINY)) / _STRAINED_RAD
        if not turns or not len(spare) or share <= 0:
            return np.asarray(step)
        amounts = _turn(angular.dot(spare.T), error[3:] - angular.dot(step))
        turn = amounts.dot(spare) * min(2 * share, 1)
        return np.asarray(step + turn - linear.dot(turn).dot(inverse))


def _turn(jacobian: Array, error: Array) -> Array:
    """Give the amounts of the spare motions that turn the tool toward its target."""
    axes, yields, motions = np.linalg.svd(jacobian, full_matrices=False)
    angles, usable = error.dot(axes), np.maximum(yields - _LEAST_YIELD, 0)
    amounts = angles * usable / (usable * yields + _YIELD_CURVATURE * np.abs(angles) + _TINY)
    return np.asarray(amounts.dot(motions) / max(math.hypot(*amounts.tolist()) / _MAX_TURN_RAD, 1))
