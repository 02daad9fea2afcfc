"""Reads a command that is sent as JointTrajectory messages."""

import math
from bisect import bisect_left
from typing import Any

import numpy as np

from demoforge_core.streams.samples import NS
from demoforge_core.streams.series import interpolate
from demoforge_formats.rosbag2.mapped.mapping import Clock, JointFeed
from demoforge_formats.rosbag2.mapped.tracks import TopicSamples, check_finite, pick_joints
from demoforge_record.bags import fields
from demoforge_record.bags.fields import FieldError

TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"

_STEP_S = 0.01
_MAX_DURATION_S = 3600


class TrajectorySamples(TopicSamples):
    """The joint targets in force over time, as a trajectory controller would follow them.

    One point is a target from the moment that it is sent. Several are joined by straight lines.
    A message replaces whatever is left of the one before it, and a stamp of zero means now.
    """

    def __init__(self, key: str, feed: JointFeed, clock: Clock, names: tuple[str, ...]) -> None:
        super().__init__(key, feed, clock, pick_joints("", names))
        self._names = names
        self.columns = tuple(map(str, range(len(names))))

    def add(self, message: Any, received_ns: int, number: int) -> None:
        if message.joint_names and set(message.joint_names).isdisjoint(self._names):
            self._other_joints |= dict.fromkeys(message.joint_names)
            return
        try:
            times_s, targets = self._points(message)
        except FieldError as error:
            self.refuse(str(error))
            return
        stamp_ns = fields.header_stamp_ns(message) if self._clock == "header" else None
        self.has_receive_times |= not stamp_ns
        start_ns = stamp_ns or received_ns
        kept = bisect_left(self._stamps, start_ns)
        del self._stamps[kept:], self._numbers[kept:], self._values[kept * len(self._names) :]
        if len(targets) > 1:
            if times_s[0] > 0 and kept:
                times_s, targets = [0, *times_s], [self._values[-len(self._names) :], *targets]
            grid = np.linspace(0, times_s[-1], math.ceil(times_s[-1] / _STEP_S) + 1)
            rows = interpolate(grid, np.array(times_s), np.array(targets))
        else:
            grid, rows = np.zeros(len(targets)), np.array(targets)
        self._stamps.extend(start_ns + round(t * NS) for t in grid)
        self._numbers.extend([number] * len(grid))
        self._values.extend(rows.ravel())

    def _points(self, message: Any) -> tuple[list[float], list[Any]]:
        times_s, targets = [], []
        for index, point in enumerate(message.points):
            target = fields.by_joint(message, f"points[{index}].positions", self._names) or []
            check_finite(target)
            times_s.append(point.time_from_start.sec + point.time_from_start.nanosec / NS)
            targets.append(target)
        if times_s != sorted(times_s) or not all(0 <= t <= _MAX_DURATION_S for t in times_s):
            raise FieldError("its points' times do not run forward within an hour")
        return times_s, targets
