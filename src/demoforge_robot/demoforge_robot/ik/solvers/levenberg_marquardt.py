"""Damped least squares, repeated, with a damping that shrinks with the error."""

from functools import partial

from demoforge_core.geometry.poses import Array, Pose
from demoforge_robot.ik.solvers.base import Solver, pose_error, size
from demoforge_robot.ik.solvers.jacobian import damped
from demoforge_robot.kinematics.forward import CHARACTERISTIC_LENGTH_M, Posture

# About as fast as an outstretched arm's tool curves away from a straight line, in metres for each
# square radian. With less, a target that is out of reach would throw the elbow from side to side.
_DAMPING_M = 0.25
_ITERATIONS = 4
_CLOSE_M = 2e-5
_WORTHWHILE = 0.995


class LevenbergMarquardt(Solver):
    def step(self, now: Posture, target: Pose, error: Array) -> Array:
        return self.solve(now.joints, target, _ITERATIONS)[0]

    def solve(self, joints: Array, target: Pose, iterations: int) -> tuple[Array, float]:
        """Iterate toward the target. Return the best joints, and the error left in metres."""
        jacobian, error = self._linearise(joints, target)
        left = size(error)
        for _ in range(iterations):
            inverse = partial(damped, damping=_DAMPING_M * left + 1e-10)
            tried = self._advance(joints, jacobian, error, inverse)
            jacobian, error = self._linearise(tried, target)
            before, now = left, size(error)
            if now < before:
                joints, left = tried, now
            if now < _CLOSE_M or now > _WORTHWHILE * before:
                break
        return joints, left

    def _linearise(self, joints: Array, target: Pose) -> tuple[Array, Array]:
        tool, jacobian = self._kinematics.jacobian(joints)
        jacobian[3:] *= CHARACTERISTIC_LENGTH_M
        return jacobian, pose_error(tool, target)
