"""Turns a tracked hand's goals into a target for each tick, that never jumps by itself."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from demoforge_control.controller.goal import Goal
from demoforge_control.controller.stored_array import StoredArray
from demoforge_control.modes.anchor import Anchor
from demoforge_control.modes.base import Arm
from demoforge_control.safety.keep_out import push_out
from demoforge_core.geometry.poses import Pose, difference, limit_step, make_pose, moved
from demoforge_core.streams.refusal import Refusal, RefusalCode

TRACKING_LOST = Refusal(RefusalCode.TRACKING_LOST, "the hand is not tracked")

# Keys and sticks go on moving a hand whose arm has stopped. This much of that is remembered.
_SLACK = (0.05, 0.3)
_MAX_SPREAD_S = 0.05
_UNTURNED = np.eye(3)
_LOST = -1


@dataclass
class Pursuit:
    start: StoredArray
    """The tool at engaging."""
    scale: float
    anchor: Anchor
    losses: int
    heard: StoredArray
    """The last goal's pose."""
    end: StoredArray
    aim: StoredArray
    """It reaches `end` when the next goal is due."""
    stamp_ns: int = 0
    ticks_left: int = 1
    ticks_since: int = 0
    stride: tuple[StoredArray, ...] = ()
    """The shift and the turn of `aim` in a tick."""

    @classmethod
    def begin(cls, tool: Pose, goal: Goal, scale: float) -> Self:
        losses = goal.losses if goal.tracked else _LOST
        return cls(tool, scale, Anchor(goal.pose, tool), losses, tool, tool, tool)

    def will_anchor(self, goal: Goal) -> bool:
        """Tell whether the hand may have jumped, so that the tool goes on from where it is."""
        return goal.losses != self.losses

    def target(self, arm: Arm, tool: Pose, goal: Goal) -> Pose:
        if not goal.tracked:
            self.end, self.aim, self.losses, self.ticks_left = tool, tool, _LOST, 1
        elif goal.stamp_ns != self.stamp_ns:
            self._accept(arm, tool, goal)
        self.aim = moved(self.aim, *self.stride) if self.ticks_left > 1 else self.end
        self.ticks_left, self.ticks_since = max(self.ticks_left - 1, 1), self.ticks_since + 1
        return self.aim

    def _accept(self, arm: Arm, tool: Pose, goal: Goal) -> None:
        if self.will_anchor(goal):
            self.anchor, self.aim, self.losses = Anchor(goal.pose, tool), tool, goal.losses
        end = self.anchor.target(goal.pose, self.scale, _UNTURNED)
        if goal.relative and (within := limit_step(tool, end, *_SLACK)) is not end:
            self.anchor, end = Anchor(goal.pose, within), within
        self.end = make_pose(push_out(arm.config.keep_out, end[:3, 3].tolist()), end[:3, :3])
        # A goal also comes when only a button or the other hand has news.
        if not np.array_equal(goal.pose, self.heard):
            longest = round(_MAX_SPREAD_S * arm.config.rate_hz)
            self.ticks_left, self.ticks_since = max(min(self.ticks_since, longest), 1), 0
        self.stride = tuple(part / self.ticks_left for part in difference(self.aim, self.end))
        self.heard, self.stamp_ns = goal.pose, goal.stamp_ns
