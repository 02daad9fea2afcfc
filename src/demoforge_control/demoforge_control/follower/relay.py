"""Turns a driver's joint states into ours, and our commands into steps that are safe to send."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from demoforge_control.follower.config import FollowerConfig
from demoforge_control.follower.freeze import FreezeWatch
from demoforge_control.safety.guard import largest
from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import NS, JointSample

_STAMPS_KEPT_S = 2.0
# After a silence, the readings that were held up come first. The arm must not be sent back to one.
_BACKLOG_S = 0.1
# Grippers are read over slow serial lines.
_GRIPPER_STALE_S = 2.0
# A driver's clock drifts against its robot's, so a working one repeats a reading now and then.
_REPEATS_NS = NS // 50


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
    """Holds the arm's last reading and the last target sent. Times are monotonic, of arrival."""

    def __init__(self, config: FollowerConfig, joints: Sequence[str]) -> None:
        self.names = list(config.joint_names or joints)
        if len(self.names) != len(joints):
            raise ConfigError(f"joint_names has {len(self.names)} names for {len(joints)} joints.")
        self.gripper: float | None = None
        """As last measured."""
        self.grip_sent = 0.0
        self.measured = self.sent = np.zeros(0)
        """Each is empty while it is not known."""
        self.frozen = False
        """Whether the driver is repeating an old reading."""
        self._config = config
        self._thinning, self._freeze = Thinning(config.rate_hz), FreezeWatch()
        self._passed_on: deque[int] = deque(maxlen=round(_STAMPS_KEPT_S * config.rate_hz))
        self._heard_s = self._gripper_s = self._resumed_s = -math.inf
        self._answered = self.sent
        """What had been sent when the reading last changed."""
        self._unanswered_s = math.inf
        self._stamp_ns = self._measured_ns = 0
        self._problem: Refusal | None = None

    def read(self, message: Any, stamp_ns: int, now_s: float) -> JointSample | None:
        """Give the sample to pass on, if any. A message may be the gripper's or another robot's."""
        places = dict(zip(message.name, range(len(message.position)), strict=False))
        if self._config.gripper and not self._config.gripper.joint_states:
            self.read_gripper_joint(message, now_s)
        if missing := [name for name in self.names if name not in places]:
            if len(missing) < len(self.names) or (not self._problem and not self.is_fresh(now_s)):
                self._problem = Refusal(
                    RefusalCode.MISSING_JOINT,
                    f"{self._config.joint_states} lacks {', '.join(missing)}. "
                    f"It has {', '.join(places) or 'no names'}; set joint_names to match",
                )
            return None
        order = [places[name] for name in self.names]
        position, velocity, effort = (
            _column(values, order)
            for values in (message.position, message.velocity, message.effort)
        )
        if position is None:
            topic = self._config.joint_states
            self._problem = Refusal(RefusalCode.BAD_INPUT, f"a position on {topic} is not finite")
            return None
        if stamp_ns == self._stamp_ns:
            return None
        self._stamp_ns, self._problem = stamp_ns, None
        # A take's columns cannot come and go.
        velocity, effort = (
            np.zeros_like(position) if each is None else each for each in (velocity, effort)
        )
        self._accept(stamp_ns, position, velocity, effort, now_s)
        if self.frozen or not self._thinning.passes(stamp_ns):
            return None
        self._passed_on.append(stamp_ns)
        grip = self.grip_sent if self.gripper is None else self.gripper
        return JointSample(stamp_ns, position, grip, velocity, effort)

    def read_gripper_joint(self, message: Any, now_s: float) -> None:
        link = self._config.gripper
        if link and link.joint in message.name[: len(message.position)]:
            self.read_gripper(message.position[message.name.index(link.joint)], now_s)

    def read_gripper(self, position: float, now_s: float) -> None:
        if self._config.gripper and math.isfinite(position):
            self.gripper, self._gripper_s = self._config.gripper.from_driver(position), now_s

    def has_passed_on(self, stamp_ns: int) -> bool:
        """Tell whether a recent sample had this stamp."""
        return stamp_ns in reversed(self._passed_on)

    def is_fresh(self, now_s: float) -> bool:
        return now_s - self._heard_s <= self._config.stale_s

    def knows_the_pose(self, now_s: float) -> bool:
        caught_up = now_s - self._resumed_s >= _BACKLOG_S
        return self.is_fresh(now_s) and caught_up and not self.frozen

    def fault(self, now_s: float) -> Refusal | None:
        """Say what is wrong with the arm's readings, if anything."""
        topic, fresh = self._config.joint_states, self.is_fresh(now_s)
        if (self.frozen and not fresh) or now_s - self._unanswered_s > self._config.stale_s:
            return Refusal(
                RefusalCode.FOLLOWER_FROZEN,
                f"{topic} repeats one reading under new stamps. "
                "See whether the driver has lost the robot",
            )
        if fresh:
            return None
        return self._problem or Refusal(
            RefusalCode.FOLLOWER_STALE, f"nothing new on {topic}; is the driver running?"
        )

    def gripper_fault(self, now_s: float) -> Refusal | None:
        link = self._config.gripper
        if not (link and link.reports) or now_s - self._gripper_s <= _GRIPPER_STALE_S:
            return None
        where = link.state or f"{link.joint} on {link.joint_states or self._config.joint_states}"
        return Refusal(
            RefusalCode.MISSING_JOINT,
            f"the gripper reports no position ({where}). Start its driver, or use "
            "a follower with no gripper, such as ur_no_gripper",
        )

    def step(self, goal: Array, now_s: float) -> Array | None:
        """Give the next target on the way to `goal`. It waits for an arm that falls behind."""
        if not self.knows_the_pose(now_s):
            return None
        if not self.sent.size:
            return self._send_measured()
        config, target = self._config, goal
        limit = min(config.max_step_rad, config.max_lead_rad / 2)
        if (size := largest(goal - self.sent)) > limit:
            target = self.sent + (goal - self.sent) * (limit / size)
        allowed = max(config.max_lead_rad, largest(self.sent - self.measured))
        if largest(target - self.measured) <= allowed:
            self.sent = target
        # An arm without noise shows that it is frozen only by ignoring its commands.
        if config.detect_frozen and largest(self.sent - self._answered) > config.max_lead_rad / 2:
            self._unanswered_s = min(self._unanswered_s, now_s)
        return self.sent

    def stop(self, tolerance_rad: float) -> Array | None:
        """Give the measured pose as the target, unless the last one is near enough to it."""
        self._answered, self._unanswered_s = self.sent, math.inf
        if self.sent.size and largest(self.sent - self.measured) <= tolerance_rad:
            return None
        return self._send_measured()

    def _send_measured(self) -> Array:
        self.sent = self._answered = self.measured
        return self.sent

    def _accept(
        self, stamp_ns: int, position: Array, velocity: Array, effort: Array, now_s: float
    ) -> None:
        freeze = self._freeze
        if self._config.detect_frozen:
            freeze.observe(stamp_ns, position, velocity, effort)
        self.frozen = freeze.frozen and stamp_ns - freeze.changed_ns > _REPEATS_NS
        if freeze.frozen:
            return
        if not self.is_fresh(now_s):
            # The arm may have been moved meanwhile, or its driver started again.
            self.sent = np.zeros(0)
            silence_s, stamped_s = now_s - self._heard_s, (stamp_ns - self._measured_ns) / NS
            if self.measured.size and stamped_s < silence_s / 2:
                self._resumed_s = now_s
        if not freeze.repeated:
            self._answered, self._unanswered_s = self.sent, math.inf
        self.measured, self._measured_ns, self._heard_s = position, stamp_ns, now_s


def _column(values: Sequence[float], order: list[int]) -> Array | None:
    picked = [values[place] for place in order] if len(values) > max(order) else [math.nan]
    return np.array(picked) if all(map(math.isfinite, picked)) else None
