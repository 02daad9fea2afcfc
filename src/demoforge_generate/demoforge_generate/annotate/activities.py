"""What the hands of a demonstration did: what they held, and what they pushed or pulled."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.pose_arrays import rotation_between
from demoforge_core.geometry.poses import Array, make_pose
from demoforge_core.streams.action import RATE_HZ
from demoforge_core.task.objects import owner_of
from demoforge_generate.demos.demonstration import Demonstration
from demoforge_generate.demos.gripper_events import GripperEvent, gripper_events
from demoforge_generate.demos.shapes import BodyShapes

_IN_HAND_M = 0.025
_CARRIED_M = 0.012
_WITHIN_REACH_M = 0.07
_TOUCHING_M = 0.008
_FELL_M = 0.012
_TIPPED_RAD = 0.8
_MOVING_M_S = 0.004
_LEAST_TRAVEL_M = {"part": 0.004, "object": 0.03}
# A part that moves by less than this share of its longest move was only nudged.
_NUDGE = 0.25
_LANDING_ROWS = RATE_HZ // 2


@dataclass(frozen=True)
class Holding:
    """A loose object in a closed hand."""

    arm: str
    body: str
    grasp: GripperEvent
    end: int
    """The last row at which it is in the hand."""
    release: GripperEvent | None


@dataclass(frozen=True)
class Push:
    """A joint that a hand moves, with or without a grasp, or a loose object that it slides."""

    arm: str
    body: str
    start: int
    end: int


class Activities:
    """Finds the holds and pushes that a demonstration needed, without its misses and drops."""

    def __init__(self, demo: Demonstration, shapes: BodyShapes, named: Collection[str]) -> None:
        """`named` has the objects that success depends on. Only they are pushed on purpose."""
        self.demo, self._shapes = demo, shapes
        self.bodies = [name for name in shapes.boxes if name in demo.object_poses]
        self.events = {arm: gripper_events(rows[:, 0]) for arm, rows in demo.grippers.items()}
        tries = sorted(
            (hold for arm in self.events for hold in self._holds(arm)), key=lambda h: h.grasp
        )
        self.holds = [hold for hold in tries if not self._was_in_vain(hold, tries)]
        self._dropped = [hold for hold in tries if hold not in self.holds]
        held = {hold.body for hold in tries}
        pushed = [
            name
            for name in self.bodies
            if name in shapes.parents or (name in shapes.loose and name in set(named) - held)
        ]
        self.pushes = [push for name in pushed for push in self._pushes(name, tries)]

    def righted(self) -> Demonstration:
        """Give the demonstration as if what tumbled in a drop had landed the same way up."""
        poses = dict(self.demo.object_poses)
        for hold in self.holds:
            drops = [d for d in self._dropped if d.body == hold.body and d.end < hold.grasp.start]
            if drops and self._tip(hold.body, drops[0].grasp.start, hold.grasp.start) > _TIPPED_RAD:
                rows = poses[hold.body] = poses[hold.body].copy()
                ups = rows[[drops[0].grasp.start, hold.grasp.start], 2, :3]
                rows[drops[-1].end :] @= make_pose((0, 0, 0), rotation_between(*ups))
        return replace(self.demo, object_poses=poses)

    def reach(self, arm: str, body: str) -> Array:
        """Measure from the hand to a body, at each row."""
        hand = self.demo.eef_poses[arm][:, :3, 3]
        return self._shapes.distances(body, self.demo.object_poses[body], hand)

    def gap(self, first: str, second: str, row: int) -> float:
        poses = self.demo.object_poses
        return self._shapes.gap(first, poses[first][row], second, poses[second][row])

    def destination(self, hold: Holding) -> str:
        """Name the body that the held object ends on, in or through, if there is one."""
        landed = self._landed(hold)
        gaps = {
            name: self.gap(hold.body, name, landed)
            for name in self.bodies
            if owner_of(name) != hold.body
        }
        # Of a drawer and its cabinet, which may both be touched, it is the drawer that carries it.
        nearest = min(gaps, key=lambda n: (round(gaps[n], 3), n == owner_of(n)), default="")
        return nearest if nearest and gaps[nearest] < _TOUCHING_M else ""

    def _holds(self, arm: str) -> Iterator[Holding]:
        events, last = self.events[arm], len(self.demo) - 1
        hand, until = self.demo.eef_poses[arm], -1
        loose = {n: self.reach(arm, n) for n in self.bodies if n in self._shapes.loose}
        for number, grasp in enumerate(events):
            if not grasp.closes or grasp.start < until:
                continue
            release = next((event for event in events[number:] if not event.closes), None)
            rows = np.arange(grasp.end, (release.start if release else last) + 1)
            for name in sorted(loose, key=lambda name: loose[name][grasp.end]):
                if loose[name][grasp.end] > _IN_HAND_M:
                    break
                poses = self.demo.object_poses[name][rows]
                # The point of the object that was grasped stays between the fingers.
                points = (poses @ np.linalg.inv(poses[0]) @ hand[grasp.end])[:, :3, 3]
                slipped = np.linalg.norm(points - hand[rows, :3, 3], axis=1) > _IN_HAND_M
                kept = int(slipped.argmax()) if slipped.any() else len(rows)
                if np.linalg.norm(points[:kept] - points[0], axis=1).max() > _CARRIED_M:
                    until = int(rows[kept - 1])
                    yield Holding(arm, name, grasp, until, release if kept == len(rows) else None)
                    break

    def _was_in_vain(self, hold: Holding, tries: list[Holding]) -> bool:
        """Tell whether the object was dropped, or put down for nothing, and then taken again."""
        same = [other for other in tries if other.body == hold.body and other is not hold]
        later = [other for other in same if other.end > hold.end]
        if not later or any(other.grasp.start < hold.end for other in later):
            return False
        heights = self._shapes.corners(hold.body, self.demo.object_poses[hold.body])[..., 2]
        fell = heights[hold.end].mean() - heights[self._landed(hold)].mean() > _FELL_M
        if fell or not hold.release:
            return True
        turned_over = self._tip(hold.body, hold.grasp.start, later[0].grasp.start) > _TIPPED_RAD
        return later[0].arm == hold.arm and not turned_over and not self.destination(hold)

    def _landed(self, hold: Holding) -> int:
        return min(hold.end + _LANDING_ROWS, len(self.demo) - 1)

    def _tip(self, body: str, first: int, second: int) -> float:
        before, after = self.demo.object_poses[body][[first, second], 2, :3]
        return float(np.arccos(np.clip(before @ after, -1, 1)))

    def _pushes(self, body: str, holds: list[Holding]) -> Iterator[Push]:
        poses, parent = self.demo.object_poses[body], self._shapes.parents.get(body)
        if parent:
            poses = np.linalg.inv(self.demo.object_poses[parent]) @ poses
        corners = self._shapes.corners(body, poses).reshape(len(poses), -1, 3)

        def travel(run: list[int]) -> Array:
            return np.asarray(np.linalg.norm(corners[run[0] : run[1]] - corners[run[0]], axis=2))

        speeds = np.linalg.norm(np.diff(corners, axis=0), axis=2).max(axis=1) * RATE_HZ
        runs = _runs(speeds > _MOVING_M_S)
        longest = max((travel(run).max() for run in runs), default=0)
        least = max(_LEAST_TRAVEL_M["part" if parent else "object"], _NUDGE * longest)
        for run in runs:
            if (moved := travel(run).max(axis=1)).max() < least:
                continue
            start = run[0] + int(np.argmax(moved > least / 4))
            reach = {arm: self.reach(arm, body) for arm in self.events}
            arm = min(reach, key=lambda arm: reach[arm][start])
            busy = any(h.arm == arm and h.grasp.end < start < h.end for h in holds)
            if reach[arm][start] < _WITHIN_REACH_M and not busy:
                # A lid may fall the rest of its way, or a drawer roll on.
                near = np.flatnonzero(reach[arm][start : run[1]] < _WITHIN_REACH_M)
                yield Push(arm, body, start, start + int(near[-1]))


def _runs(on: NDArray[np.bool_]) -> list[list[int]]:
    """Find each run of steps, as its first row and the row after its last, across short stops."""
    runs: list[list[int]] = []
    for row in np.flatnonzero(on).tolist():
        if runs and row - runs[-1][1] < RATE_HZ:
            runs[-1][1] = row + 2
        else:
            runs.append([row, row + 2])
    return runs
