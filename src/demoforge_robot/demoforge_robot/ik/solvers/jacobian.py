"""One linear step a tick, by one of four inverses of the Jacobian."""

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array, Pose
from demoforge_robot.ik.solvers.base import Inverse, Solver
from demoforge_robot.kinematics.forward import CHARACTERISTIC_LENGTH_M, Kinematics, Posture

_DAMPING_M = 0.03
_IDENTITY = np.eye(6)


def damped(jacobian: Array, error: Array, damping: float = _DAMPING_M**2) -> Array:
    """Solve for a step of the joints by damped least squares.

    MuJoCo's Cholesky costs far less than NumPy's solver, at this size.
    """
    square, weights = jacobian.dot(jacobian.T) + damping * _IDENTITY, np.empty(6)
    mujoco.mju_cholFactor(square, damping)
    mujoco.mju_cholSolve(weights, square, error)
    return np.asarray(weights.dot(jacobian))


def _pseudoinverse(jacobian: Array, error: Array) -> Array:
    return np.asarray(np.linalg.lstsq(jacobian, error, rcond=1e-6)[0])


def _transpose(jacobian: Array, error: Array) -> Array:
    """Step along the Jacobian's transpose, by the length that leaves the least error."""
    direction = error.dot(jacobian)
    motion = jacobian.dot(direction)
    return np.asarray(direction * (error.dot(motion) / (motion.dot(motion) or 1)))


def _filtered(jacobian: Array, error: Array) -> Array:
    """Invert by SVD, fading to nothing in the directions that are nearly singular."""
    left, values, right = np.linalg.svd(jacobian, full_matrices=False)
    return np.asarray((error.dot(left) * values / np.maximum(values, _DAMPING_M) ** 2).dot(right))


_METHODS: dict[str, Inverse] = {
    "damped-least-squares": damped,
    "pseudoinverse": _pseudoinverse,
    "transpose": _transpose,
    "singular-value-decomposition": _filtered,
}


class JacobianSolver(Solver):
    """Removes a `share` of the error in each step.

    It is position-based with a share of one, and velocity-based with its gain times the period.
    """

    def __init__(
        self, kinematics: Kinematics, margin_rad: float, method: str, share: float
    ) -> None:
        super().__init__(kinematics, margin_rad)
        self._inverse, self._share = _METHODS[method], share

    def step(self, now: Posture, target: Pose, error: Array) -> Array:
        jacobian = now.jacobian * CHARACTERISTIC_LENGTH_M
        return self._advance(now.joints, jacobian, error * self._share, self._inverse)
