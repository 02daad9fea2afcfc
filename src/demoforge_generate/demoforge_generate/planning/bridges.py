"""The plain way between two skills: across, or up and over whatever lies between."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from demoforge_core.geometry.pose_arrays import angles_between
from demoforge_core.geometry.poses import Array, Pose
from demoforge_generate.algorithms.paths import bridge, paced
from demoforge_generate.datastream import Datastream
from demoforge_generate.planning.base import CLEARANCE_M, clearance_m
from demoforge_robot.ik.path import UnreachableError

_RISES_M = (0.0, 0.03, 0.06, 0.1, 0.15, 0.21, 0.28)
# A skill may end or start near things. The clearance then grows by this for each metre from there.
_SLOPE = 0.25
_SLACK_M = 0.001
_SAME_GRIP = 0.1
_SAME_POSTURE_RAD = 0.5


class BridgePlanner:
    """Finds bridges from where an arm is, in the scene as it is now. None depends on chance."""

    def __init__(self, stream: Datastream, arm: str, env_id: int) -> None:
        self._stream, self._arm = stream, arm
        self.world = stream.collision_world(arm, env_id)
        last = stream.embodiment.split(stream.last_actions([env_id])[0])[arm]
        self._size = stream.chain(arm).size
        self._start = stream.transit_start(arm, env_id)
        self._grip = float(last[len(self._start)])
        self._hand = stream.eef_poses_at(arm, self._start[None])[0]

    def arrivals(self, goal: Pose) -> Iterator[tuple[Array | None, Array]]:
        """Yield each posture at `goal`, after the joints of a bridge to it if there is one."""
        with suppress(UnreachableError):
            way = self._solved(bridge(self._hand, goal))
            yield way, way[-1]
        if angles_between(self._hand, goal) > math.pi / 4:
            with suppress(UnreachableError):
                way = self._solved(bridge(self._hand, goal, long_way=True))
                yield way, way[-1]
        yield None, self._stream.joints_at(self._arm, goal, self._start)

    def prepare_fingers(self, command: float) -> None:
        """Check transits with the fingers at their widest, if they change on the way."""
        changes = abs(command - self._grip) > _SAME_GRIP
        self.world.shape_fingers(min(command, self._grip) if changes else None)

    def free(self, plainest: Array, goal: Pose, posture: Array) -> Array | None:
        """Give the joints along the lowest bridge that is clear of everything, if one is."""
        ends = self.world.gaps(self._start), self.world.gaps(posture)
        if self._is_clear(plainest, *ends):
            return plainest
        for long_way in (False, True):
            for rise in _RISES_M:
                try:
                    way = self._solved(bridge(self._hand, goal, rise, long_way))
                except UnreachableError:
                    break
                if np.abs(way[-1] - posture).max() > _SAME_POSTURE_RAD:
                    break
                if self._is_clear(way, *ends):
                    return way
        return None

    def paced(self, way: Array, least_steps: int) -> Array:
        max_speed = self._stream.task.robot.arms[self._arm].max_speed
        hands, pace = self._stream.eef_poses_at(self._arm, way), self._stream.chain(self._arm).pace
        return paced(way, hands, max_speed, least_steps, pace)

    def _solved(self, poses: Array) -> Array:
        joints = self._stream.joints_along(self._arm, poses[1:], self._start)
        return np.vstack([self._start, joints])

    def _is_clear(
        self, way: Array, first: dict[tuple[str, str], float], last: dict[tuple[str, str], float]
    ) -> bool:
        for row in range(1, len(way) - 1):
            for pair, gap in self.world.gaps(way[row]).items():
                if gap >= clearance_m(pair, self._size):
                    continue
                hands = self._stream.eef_poses_at(self._arm, way[[0, row, -1]])[:, :3, 3]
                allowed = (
                    near.get(pair, CLEARANCE_M) + _SLOPE * math.dist(hands[1], end) - _SLACK_M
                    for near, end in ((first, hands[0]), (last, hands[2]))
                )
                if gap < min(allowed):
                    return False
        return True
