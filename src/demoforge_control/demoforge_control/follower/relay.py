"""Turns a driver's joint states into ours, and our commands into steps that are safe to send."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from demoforge_control.follower.config import FollowerConfig
from demoforge_control.guard import largest
from demoforge_core.errors import ConfigError
from demoforge_core.poses import Array
from demoforge_core.samples import NS, JointSample

_READINGS_KEPT = 256
# Grippers are read over slow serial lines.
_GRIPPER_STALE_S = 2.0


class Thinning:
    """Passes every nth sample of a steady stream, and all of a slow one."""

    def __init__(self, rate_hz: float) -> None:
        self._period_ns = NS / rate_hz
        self._passed_ns = self._seen_ns = 0

    def passes(self, stamp_ns: int) -> bool:
        interval_ns, self._seen_ns = stamp_ns - self._seen_ns, stamp_ns
        if 0 <= stamp_ns - self._passed_ns < self._period_ns - max(interval_ns, 0) / 2:
            return False
        self._passed_ns = stamp_ns
        return True


class Relay:
    """Times are monotonic arrival times."""

    def __init__(self, config: FollowerConfig, joints: Sequence[str]) -> None:
        self.names = list(config.joint_names or joints)
        if len(self.names) != len(joints):
            raise ConfigError(f"joint_names has {len(self.names)} names for {len(joints)} joints.")
        self.gripper: float | None = None
        """As last measured."""
        self.grip_sent = 0.0
        self._config = config
        self._thinning = Thinning(config.rate_hz)
        self._measured = self._sent = np.zeros(0)
        self._passed_on: deque[bytes] = deque(maxlen=_READINGS_KEPT)
        self._heard_s = self._gripper_s = -math.inf
        self._stamp_ns = 0
        self._problem = ""

    def read(self, message: Any, stamp_ns: int, now_s: float) -> JointSample | None:
        """The sample to pass on, if any. A message may have only the gripper, or another robot."""
        places = dict(zip(message.name, range(len(message.position)), strict=False))
        link = self._config.gripper
        if link and link.joint in places:
            self.read_gripper(message.position[places[link.joint]], now_s)
        if missing := [name for name in self.names if name not in places]:
            if len(missing) < len(self.names) or (not self._problem and not self.is_fresh(now_s)):
                self._problem = (
                    f"missing_joint: {self._config.joint_states} lacks {', '.join(missing)}. "
                    f"It has {', '.join(places) or 'no names'}; set joint_names to match"
                )
            return None
        order = [places[name] for name in self.names]
        position, velocity, effort = (
            _column(values, order)
            for values in (message.position, message.velocity, message.effort)
        )
        if position is None:
            self._problem = f"bad_input: a position on {self._config.joint_states} is not finite"
            return None
        # A driver that has lost its robot may go on publishing the last reading.
        if stamp_ns == self._stamp_ns:
            return None
        if not self.is_fresh(now_s):
            self._sent = np.zeros(0)
        self._measured, self._stamp_ns, self._heard_s, self._problem = position, stamp_ns, now_s, ""
        if not self._thinning.passes(stamp_ns):
            return None
        self._passed_on.append(position.tobytes())
        # A take's columns cannot come and go.
        velocity, effort = (0 * position if each is None else each for each in (velocity, effort))
        grip = self.grip_sent if self.gripper is None else self.gripper
        return JointSample(stamp_ns, position, grip, velocity, effort)

    def read_gripper(self, position: float, now_s: float) -> None:
        if self._config.gripper and math.isfinite(position):
            self.gripper, self._gripper_s = self._config.gripper.from_driver(position), now_s

    def is_fresh(self, now_s: float) -> bool:
        return now_s - self._heard_s <= self._config.stale_s

    def fault(self, now_s: float) -> str:
        topic, link = self._config.joint_states, self._config.gripper
        if not self.is_fresh(now_s):
            return (
                self._problem or f"follower_stale: nothing new on {topic}; is the driver running?"
            )
        if link and (link.state or link.joint) and now_s - self._gripper_s > _GRIPPER_STALE_S:
            where = link.state or f"{link.joint} on {topic}"
            return (
                f"missing_joint: the gripper reports no position ({where}); is its driver running?"
            )
        return ""

    def step(self, command: JointSample, now_s: float) -> Array | None:
        """What to send: the arm's measured pose, or one step from what was sent last."""
        if not self.is_fresh(now_s):
            return None
        limit, goal = self._config.max_step_rad, command.position
        # The controller starts again from a reading, to the very bit, when it has lost the arm.
        if not self._sent.size or (
            largest(goal - self._sent) > limit and goal.tobytes() in self._passed_on
        ):
            self._sent = self._measured
        elif (size := largest(goal - self._sent)) > limit:
            self._sent = self._sent + (goal - self._sent) * (limit / size)
        else:
            self._sent = goal
        return self._sent


def _column(values: Sequence[float], order: list[int]) -> Array | None:
    picked = [values[place] for place in order] if len(values) > max(order) else [math.nan]
    return np.array(picked) if all(map(math.isfinite, picked)) else None
