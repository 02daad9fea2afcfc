"""An arm's way from one skill's end to the next one's start: clear of everything, and timed."""

import numpy as np

from demoforge_core.geometry.poses import Array, make_pose
from demoforge_generate.algorithms.paths import paced, subdivided
from demoforge_generate.datastream import Datastream
from demoforge_generate.planning.base import Planner
from demoforge_generate.planning.rrt_connect import rrt_connect
from demoforge_robot.ik.path import UnreachableError

# It leaves room for what lies between two checks, for the servo's lag and for a grip that gives.
_CLEARANCE_M = 0.015
_TOUCHING_M = 0.001
_BACK_OFF_M = np.arange(0.005, 0.2, 0.005)
_FINE_RAD = 0.01


class TransitPlanner:
    """Plans paths that are free of collisions, from where an arm is in the scene as it is now."""

    def __init__(
        self, stream: Datastream, arm: str, env_id: int, planner: Planner = rrt_connect
    ) -> None:
        self._stream, self._arm, self._planner = stream, arm, planner
        self.world = stream.collision_world(arm, env_id)
        self.start = stream.last_joint_targets(arm, [env_id])[0]

    def to(self, goal: Array, rng: np.random.Generator) -> Array:
        """Plan a row of joint targets for each step up to `goal`. Raises `UnreachableError`."""
        if touching := self.world.nearer_than(_TOUCHING_M, goal):
            raise UnreachableError(f"the skill would start with {min(touching)} in contact")
        out, back_in = self._backed_off(self.start), self._backed_off(goal)[::-1]
        limits = self._stream.joint_limits(self._arm)
        between = self._planner(out[-1], back_in[0], limits, self._is_clear, rng)
        if between is None:
            raise UnreachableError("the planner found no path that is free of collisions")
        rows = self._timed(between)
        # The planner has only sampled it.
        for joints in rows:
            if touching := self.world.nearer_than(_TOUCHING_M, joints):
                raise UnreachableError(f"the planned path brings {min(touching)} into contact")
        return np.concatenate([self._timed(out), rows, self._timed(back_in)])

    def _is_clear(self, joints: Array) -> bool:
        return not self.world.nearer_than(_CLEARANCE_M, joints)

    def _backed_off(self, joints: Array) -> Array:
        """Lead the hand straight back until it is clear. A skill may end or start near things."""
        path, hand = [joints], self._stream.eef_poses_at(self._arm, joints[None])[0]
        touched = self.world.nearer_than(_TOUCHING_M, joints)
        for distance in _BACK_OFF_M:
            if not (near := self.world.nearer_than(_CLEARANCE_M, path[-1])):
                return np.array(path)
            pose = hand @ make_pose((0, 0, -distance))
            path.append(self._stream.joints_at(self._arm, pose, path[-1]))
            if touching := self.world.nearer_than(_TOUCHING_M, path[-1]) - touched:
                near = touching
                break
        raise UnreachableError(f"there is no room between {min(near)}")

    def _timed(self, corners: Array) -> Array:
        if len(corners) < 2:
            return corners[:0]
        path = subdivided(corners, _FINE_RAD)
        max_speed = self._stream.task.robot.arms[self._arm].max_speed
        return paced(path, self._stream.eef_poses_at(self._arm, path), max_speed)
