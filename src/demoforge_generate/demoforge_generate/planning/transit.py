"""An arm's way from one skill's end to the next one's start, planned around everything."""

import numpy as np

from demoforge_core.geometry.poses import Array, make_pose
from demoforge_generate.algorithms.paths import eased, paced, subdivided
from demoforge_generate.datastream import Datastream
from demoforge_generate.planning.base import Planner, clearance_m
from demoforge_generate.planning.rrt_connect import rrt_connect
from demoforge_robot.ik.path import UnreachableError

_TOUCHING_M = 0.001
_BACK_OFF_M = np.arange(0.005, 0.2, 0.005)
_FINE_RAD = 0.02


class TransitPlanner:
    """Plans paths that are free of collisions, from where an arm is in the scene as it is now."""

    def __init__(
        self, stream: Datastream, arm: str, env_id: int, planner: Planner = rrt_connect
    ) -> None:
        self._stream, self._arm, self._planner = stream, arm, planner
        self.world = stream.collision_world(arm, env_id)
        self._size = stream.chain(arm).size
        self.start = stream.transit_start(arm, env_id)

    def to(self, goal: Array, rng: np.random.Generator) -> Array:
        """Plan a row of joint targets for each step up to `goal`. Raises `UnreachableError`."""
        way, max_speed = self.way(goal, rng), self._stream.task.robot.arms[self._arm].max_speed
        hands, pace = self._stream.eef_poses_at(self._arm, way), self._stream.chain(self._arm).pace
        return eased(paced(way, hands, max_speed, pace=pace), self.start)

    def way(self, goal: Array, rng: np.random.Generator) -> Array:
        """Plan joint positions from the start to `goal`, close together but not timed."""
        if touching := self._touched(goal) - self._touched(self.start):
            raise UnreachableError(f"the skill would start with {min(touching)} in contact")
        out, back_in = self._backed_off(self.start), self._backed_off(goal)[::-1]
        limits = self._stream.joint_limits(self._arm)
        corners = self._planner(out[-1], back_in[0], limits, self._is_clear, rng)
        if corners is None:
            raise UnreachableError("the planner found no path that is free of collisions")
        between = subdivided(corners, _FINE_RAD)
        # The planner has only sampled it.
        for joints in between:
            if touching := self._touched(joints):
                raise UnreachableError(f"the planned path brings {min(touching)} into contact")
        return np.concatenate([out[:-1], between, back_in[1:]])

    def _touched(self, joints: Array) -> set[str]:
        gaps = self.world.gaps(joints).items()
        return {" and ".join(pair) for pair, gap in gaps if gap < _TOUCHING_M}

    def _crowded(self, joints: Array) -> set[str]:
        gaps = self.world.gaps(joints).items()
        return {" and ".join(pair) for pair, gap in gaps if gap < clearance_m(pair, self._size)}

    def _is_clear(self, joints: Array) -> bool:
        return not self._crowded(joints)

    def _backed_off(self, joints: Array) -> Array:
        """Lead the hand straight back, or else up, until it is clear. A skill ends near things."""
        if self._is_clear(joints):
            return joints[None]
        hand, touched = self._stream.eef_poses_at(self._arm, joints[None])[0], self._touched(joints)
        back, up = -hand[:3, 2], np.array([0.0, 0, 1])
        for direction in (back, up, back + up):
            path = [joints]
            for distance in _BACK_OFF_M:
                pose = make_pose(distance * direction) @ hand
                try:
                    path.append(self._stream.joints_at(self._arm, pose, path[-1]))
                except UnreachableError:
                    break
                if self._is_clear(path[-1]):
                    return np.array(path)
                if self._touched(path[-1]) - touched:
                    break
        raise UnreachableError(f"there is no room between {min(self._crowded(joints))}")
