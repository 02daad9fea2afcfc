"""Moves the pose and the trigger that the operator's leader stands for, as time passes.

Each method is a generator that yields once for every look at the scene.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from demoforge_core.geometry.poses import Array, Pose, difference, make_pose, moved
from demoforge_rollout.scripted.hand import HandMove, ScriptedHand, ease
from demoforge_rollout.scripted.sight import Sight

ARRIVED_M = 0.005
SQUEEZE_S = 0.4

_PATIENCE_S = 2.0
# The arm may lag far behind a turn, and must not go on to the next step before it has nearly ended.
_BLEND_RAD = 0.2
_CORRECTIONS_A_SECOND = 3.0
_MAX_CORRECTION_M = 0.01
_STEADY_S = 0.1
_CALMING_S = 0.3

Ticks = Iterator[None]


class LeaderMotion:
    def __init__(
        self, hand: ScriptedHand, sight: Sight, start: Pose, nearest: Callable[[Pose], Pose]
    ) -> None:
        """`nearest` gives what the arm makes of a pose, to which it may lack the joints to turn."""
        self.hand, self._sight, self._nearest = hand, sight, nearest
        self.goal = start
        """Where the moves that have begun will end."""
        self.trigger = 0.0
        self.shake = 1.0
        """The tremor that it is settling to, as a multiple of a practised hand's."""
        self._shaking, self._last_s = 1.0, 0.0
        self._moves: list[tuple[float, HandMove, Pose]] = []

    def pose(self, elapsed_s: float) -> Pose:
        """Give the leader's pose now: the goal, less what is left of each move, with tremor."""
        now, pose = self._sight.time, self.goal
        self._moves = [each for each in self._moves if now < each[0] + each[1].duration_s]
        for began, move, end in reversed(self._moves):
            pose = moved(pose, *difference(end, move.pose_at((now - began) / move.duration_s)))
        self._shaking += (self.shake - self._shaking) * min(
            (elapsed_s - self._last_s) / _CALMING_S, 1
        )
        self._last_s = elapsed_s
        return make_pose(pose[:3, 3] + self._shaking * self.hand.tremor(elapsed_s), pose[:3, :3])

    def go(self, goal: Pose, speed: float, blend_m: float = 0.0, straight: bool = False) -> Ticks:
        yield from self.follow(self.hand.reach(self.goal, goal, speed, straight), blend_m)

    def follow(self, move: HandMove, blend_m: float = 0.0) -> Ticks:
        """Make a move and wait for the arm. With `blend_m`, the rest overlaps the next move."""
        self.goal = move.pose_at(1.0)
        self._moves.append((self._sight.time, move, self.goal))
        for _ in self._during(move.duration_s):
            if blend_m and self._is_within(blend_m):
                return
            yield
        for _ in self._during(_PATIENCE_S):
            if self._is_within(max(blend_m, ARRIVED_M)):
                return
            yield

    def correct(self, error: Callable[[], Array], tolerance_m: float) -> Ticks:
        """Nudge the goal until an error, which is watched all the while, stays within bounds."""
        start, last_s = self.goal[:3, 3], self._sight.time
        off_s = last_s
        for _ in self._during(_PATIENCE_S):
            now, shift = self._sight.time, error()
            if np.linalg.norm(shift) > tolerance_m:
                off_s = now
            position = self.goal[:3, 3] + shift * min(_CORRECTIONS_A_SECOND * (now - last_s), 1)
            # It does not lean ever harder on something that is in the way.
            if now - off_s >= _STEADY_S or math.dist(position, start) > _MAX_CORRECTION_M:
                return
            self.goal, last_s = make_pose(position, self.goal[:3, :3]), now
            yield

    def squeeze(self, trigger: float, seconds: float = SQUEEZE_S) -> Ticks:
        start = self.trigger
        for share in self._during(self.hand.time_for(seconds)):
            self.trigger = start + ease(share) * (trigger - start)
            yield

    def pause(self, seconds: float) -> Ticks:
        for _ in self._during(seconds):
            yield

    def _is_within(self, metres: float) -> bool:
        tool = self._sight.tool
        if math.dist(tool[:3, 3], self.goal[:3, 3]) >= metres:
            return False
        return math.hypot(*difference(tool, self._nearest(self.goal))[1]) < _BLEND_RAD

    def _during(self, duration_s: float) -> Iterator[float]:
        """Yield the share of the time that has passed, ending with exactly 1."""
        began = self._sight.time
        while (elapsed := self._sight.time - began) < duration_s:
            yield elapsed / duration_s
        yield 1.0
