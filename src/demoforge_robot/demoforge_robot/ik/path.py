"""Inverse kinematics along a path of tool poses, for any arm."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array, Pose, make_pose
from demoforge_robot.ik.analytic import AnalyticIk
from demoforge_robot.ik.solvers import make_search
from demoforge_robot.kinematics.chain import Chain
from demoforge_robot.kinematics.forward import Kinematics

_LIMIT_MARGIN_RAD = 0.05
# Between neighbouring poses, more than this is a change of branch.
_MAX_STEP_RAD = 0.5
_ITERATIONS = 30
_TOLERANCE_M = 1e-4
_PROJECTIONS = 40


class UnreachableError(Exception):
    """The arm cannot follow a path. Its `reason` says why, in a few words."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class OutOfReachError(UnreachableError):
    """No joints put the tool at a pose. The shortfall is measured only if it is asked for."""

    def __init__(self, ik: "PathIk", base_T_tool: Pose, near: Array) -> None:
        super().__init__("out of reach")
        self.base_T_tool, self._ik, self._near = base_T_tool.copy(), ik, near.copy()

    @cached_property
    def shortfall_m(self) -> float:
        return self._ik.shortfall(self.base_T_tool, self._near)

    def __str__(self) -> str:
        x, y, z = self.base_T_tool[:3, 3]
        tilt = math.degrees(math.acos(np.clip(-self.base_T_tool[2, 2], -1, 1)))
        return (
            f"{self.reason}: the arm falls {self.shortfall_m * 1000:.0f} mm short of the tool pose "
            f"at ({x:.3f}, {y:.3f}, {z:.3f}) m from its base, {tilt:.0f}° from pointing down"
        )


class PathIk:
    """Solves IK in closed form where the arm has one, and otherwise by iteration.

    With fewer than six joints, a pose is in reach if its position is. The tool is then turned as
    near to the pose as the arm allows.
    """

    def __init__(self, chain: Chain) -> None:
        self.kinematics = Kinematics(chain)
        self._names = chain.joints
        self.limits: Array = np.array(chain.limits) + np.array([1, -1]) * _LIMIT_MARGIN_RAD
        self.solve: Callable[[Pose, Array], Array | None]
        """The joints for one pose that are nearest to the given ones, if it is in reach."""
        self._solver = make_search(self.kinematics, _LIMIT_MARGIN_RAD)
        try:
            analytic = AnalyticIk(chain)
            self.solve = lambda tool, near: next(analytic.solutions(tool, near), None)
        except ConfigError:
            self.solve = self._iterate

    def follow(self, base_T_tool: Array, start: Array) -> Array:
        """Find joints for each pose, continuous from `start` and within the joints' limits."""
        path = np.empty((len(base_T_tool) + 1, len(start)))
        path[0] = start
        for row, tool in enumerate(base_T_tool):
            if (joints := self.solve(tool, path[row])) is None:
                raise OutOfReachError(self, tool, path[row])
            path[row + 1] = joints
        if np.abs(np.diff(path, axis=0)).max(initial=0) > _MAX_STEP_RAD:
            raise UnreachableError("the path crosses a singularity")
        return self._within_limits(path[1:])

    def reach(self, base_T_tool: Pose, near: Array) -> Array:
        """Find the joints for one pose that are nearest `near`, or raise UnreachableError."""
        if (joints := self.solve(base_T_tool, near)) is None:
            raise OutOfReachError(self, base_T_tool, near)
        return np.asarray(self._within_limits(joints[None])[0])

    def nearest(self, base_T_tool: Pose, near: Array) -> Pose:
        """Give the pose that the arm makes of one, which with six joints or more is that pose."""
        if self.kinematics.chain.turns_freely:
            return base_T_tool
        reached = self.kinematics.forward(self.toward(base_T_tool, near))
        return make_pose(base_T_tool[:3, 3], reached[:3, :3])

    def toward(self, base_T_tool: Pose, near: Array) -> Array:
        """Find the joints that come closest to a pose, whether or not it is in reach."""
        return self._solver.solve(near, base_T_tool, _ITERATIONS)[0]

    def shortfall(self, base_T_tool: Pose, near: Array) -> float:
        """Measure how far a pose would have to move, without turning, to come within reach."""
        if not self.kinematics.chain.turns_freely:
            return self._solver.solve(near, base_T_tool, _ITERATIONS)[1]
        pose, joints = base_T_tool, near
        # The solver gives up some orientation for position, so its answer is projected back.
        for _ in range(_PROJECTIONS):
            joints, error_m = self._solver.solve(joints, pose, _ITERATIONS)
            pose = make_pose(self.kinematics.forward(joints)[:3, 3], base_T_tool[:3, :3])
            if error_m < _TOLERANCE_M:
                break
        return math.dist(pose[:3, 3], base_T_tool[:3, 3])

    def _within_limits(self, path: Array) -> Array:
        low, high = self.limits.T
        if (beyond := ((path < low) | (path > high)).any(axis=0)).any():
            raise UnreachableError(f"{self._names[beyond.argmax()]} would pass its limit")
        return path

    def _iterate(self, base_T_tool: Pose, near: Array) -> Array | None:
        joints, error_m = self._solver.solve(near, base_T_tool, _ITERATIONS)
        return joints if error_m < _TOLERANCE_M else None
