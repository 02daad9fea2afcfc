"""Foresees what the arm would touch, so that the operator can keep out of the way."""

import numpy as np

from demoforge_core.geometry.poses import Array, Pose, make_pose
from demoforge_core.task.objects import owner_of
from demoforge_robot.ik.path import PathIk
from demoforge_rollout.scripted.sight import Sight

MARGIN_M = 0.002
"""What open fingers leave for tremor and lag."""
BESIDE_M = 0.005
"""How far from an object a fixed jaw comes down."""

_CHECKED_BACK_M = (0.0, 0.015, 0.03)
_WORLD = 0
_CLOSURES = (0.15, 0.3, 0.45, 0.6, 0.75)
_SEARCH_STEP_M, _SEARCH_M = 0.001, 0.04


class Clearance:
    """Lists touched bodies by their numbers. A pose that is out of reach touches the world's."""

    def __init__(self, sight: Sight, ik: PathIk, home: Array) -> None:
        self._sight, self._ik, self._home = sight, ik, home

    def at(self, tool: Pose, held: str | None = None) -> set[int]:
        joints = self._ik.solve(tool, self._home)
        return {_WORLD} if joints is None else self._sight.touched(joints, held)

    def going_to(self, grasp: Pose, margin_m: float = MARGIN_M) -> set[int]:
        """List what open fingers touch on the last of their way, if they stray across the jaws."""
        ways = ((x, 0, -back_m) for back_m in _CHECKED_BACK_M for x in {-margin_m, margin_m})
        return set().union(*(self.at(grasp @ make_pose(way)) for way in ways))

    def closing_on(self, name: str, grasp: Pose) -> set[int]:
        """List what else a single moving jaw would sweep through. It opens far to one side."""
        if self._sight.fixed_jaw is None or (joints := self._ik.solve(grasp, self._home)) is None:
            return set()
        sweep = (self._sight.touched(joints, owner_of(name), closed) for closed in _CLOSURES)
        return set().union(*sweep)

    def beside(self, name: str, grasp: Pose) -> Array:
        """Give the shift, in the tool's frame, that puts a fixed jaw BESIDE_M from an object."""
        sight, outward = self._sight, self._sight.fixed_jaw
        if outward is None:
            return np.zeros(3)

        def touches(metres: float) -> bool:
            return sight.is_part_of(self.at(grasp @ make_pose(outward * metres)), owner_of(name))

        is_in_the_way = touches(0.0)
        step_m = _SEARCH_STEP_M if is_in_the_way else -_SEARCH_STEP_M
        for metres in step_m * np.arange(1, _SEARCH_M / _SEARCH_STEP_M):
            if touches(metres) != is_in_the_way:
                return np.asarray(outward * (metres - step_m / 2 + BESIDE_M))
        return np.zeros(3)
