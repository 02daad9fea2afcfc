"""Inverse kinematics along a path of tool poses, for any arm."""

from collections.abc import Callable

import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array, Pose
from demoforge_robot.ik.analytic import AnalyticIk
from demoforge_robot.ik.solvers.levenberg_marquardt import LevenbergMarquardt
from demoforge_robot.kinematics.chain import Chain
from demoforge_robot.kinematics.forward import Kinematics

_LIMIT_MARGIN_RAD = 0.05
# Between neighbouring poses, more than this is a change of branch.
_MAX_STEP_RAD = 0.5
_ITERATIONS = 30
_TOLERANCE_M = 1e-4


class UnreachableError(Exception):
    """The arm cannot follow a path. The message says why, in a few words."""


class PathIk:
    """Solves IK in closed form where the arm has one, and otherwise by Levenberg-Marquardt."""

    def __init__(self, chain: Chain) -> None:
        self.kinematics = Kinematics(chain)
        self._names = chain.joints
        self.limits: Array = np.array(chain.limits) + np.array([1, -1]) * _LIMIT_MARGIN_RAD
        self.solve: Callable[[Pose, Array], Array | None]
        """The joints for one pose that are nearest to the given ones, if it is in reach."""
        try:
            analytic = AnalyticIk(chain)
            self.solve = lambda tool, near: next(analytic.solutions(tool, near), None)
        except ConfigError:
            self._solver = LevenbergMarquardt(self.kinematics, _LIMIT_MARGIN_RAD)
            self.solve = self._iterate

    def follow(self, base_T_tool: Array, start: Array) -> Array:
        """Find joints for each pose, continuous from `start` and within the joints' limits."""
        path = np.empty((len(base_T_tool) + 1, len(start)))
        path[0] = start
        for row, tool in enumerate(base_T_tool):
            if (joints := self.solve(tool, path[row])) is None:
                raise UnreachableError("out of reach")
            path[row + 1] = joints
        if np.abs(np.diff(path, axis=0)).max(initial=0) > _MAX_STEP_RAD:
            raise UnreachableError("the path crosses a singularity")
        return self._within_limits(path[1:])

    def reach(self, base_T_tool: Pose, near: Array) -> Array:
        """Find the joints for one pose that are nearest `near`, or raise UnreachableError."""
        if (joints := self.solve(base_T_tool, near)) is None:
            raise UnreachableError("out of reach")
        return np.asarray(self._within_limits(joints[None])[0])

    def _within_limits(self, path: Array) -> Array:
        low, high = self.limits.T
        if (beyond := ((path < low) | (path > high)).any(axis=0)).any():
            raise UnreachableError(f"{self._names[beyond.argmax()]} would pass its limit")
        return path

    def _iterate(self, base_T_tool: Pose, near: Array) -> Array | None:
        joints, error_m = self._solver.solve(near, base_T_tool, _ITERATIONS)
        return joints if error_m < _TOLERANCE_M else None
