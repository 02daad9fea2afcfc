"""Foresees what the arm would touch, so that the operator can keep out of the way."""

from demoforge_core.geometry.poses import Array, Pose, make_pose
from demoforge_robot.ik.path import PathIk
from demoforge_rollout.scripted.sight import Sight

MARGIN_M = 0.002
"""What open fingers leave for tremor and lag."""

_CHECKED_BACK_M = (0.0, 0.015, 0.03)
_WORLD = 0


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
