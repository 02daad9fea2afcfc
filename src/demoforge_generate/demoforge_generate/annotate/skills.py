"""Cuts a demonstration's activities into skills, which are the short parts near an object."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from demoforge_core.task import TaskDescription
from demoforge_core.task.objects import owner_of
from demoforge_generate.annotate.activities import Activities, Holding, Push
from demoforge_generate.annotate.roles import Roles

Kind = Literal["grasped", "placed", "offered", "released", "kept", "carried", "moved", "reached"]

_APPROACH_M = 0.05
_RETREAT_M = 0.05
_LIFT_M = 0.035
_PLACING_M = 0.025
_CLEAR_M = 0.02
_CARRIED_TOGETHER_M = 0.05
_STRIDE = 2


@dataclass(frozen=True)
class FoundSkill:
    """The rows in which one arm does one thing to a body."""

    kind: Kind
    body: str
    reference: str
    """The body that its motion is relative to, or none for the world."""
    start: int
    end: int
    """Its last row."""
    work: tuple[int, int]
    """The rows between its approach and its retreat."""


def find_skills(
    task: TaskDescription, activities: Activities, roles: Roles
) -> dict[str, list[FoundSkill]]:
    """Give the skills of each arm that does anything, in order and with no overlap."""
    cutter = _SkillCutter(activities, roles)
    found: dict[str, list[FoundSkill]] = {arm: [] for arm in activities.events}
    for hold in activities.holds:
        found[hold.arm] += cutter.of_hold(hold)
    for push in activities.pushes:
        found[push.arm].append(cutter.of_push(push))
    if not any(found.values()) and (touch := cutter.nearest_touch()):
        found[touch[0]].append(touch[1])
    return {arm: _in_sequence(found[arm]) for arm in task.robot.arms if found.get(arm)}


def _in_sequence(skills: list[FoundSkill]) -> list[FoundSkill]:
    """Join the moves of one object that follow each other, and part neighbours that overlap."""
    result: list[FoundSkill] = []
    for skill in sorted(skills, key=lambda skill: skill.work):
        last = result[-1] if result else None
        if last and last.kind == skill.kind == "moved" and _is_same_move(last, skill):
            work = last.work[0], max(last.work[1], skill.work[1])
            result[-1] = replace(last, end=max(last.end, skill.end), work=work)
            continue
        if last and skill.start <= last.end:
            middle = min(max((skill.start + last.end) // 2, last.work[1]), skill.work[0] - 1)
            result[-1] = replace(last, end=max(middle, last.start + 1))
            skill = replace(skill, start=result[-1].end + 1)
        result.append(skill)
    return result


def _is_same_move(first: FoundSkill, second: FoundSkill) -> bool:
    overlap = second.work[0] <= first.work[1]
    return first.body == second.body or (overlap and owner_of(first.body) == owner_of(second.body))


class _SkillCutter:
    def __init__(self, activities: Activities, roles: Roles) -> None:
        self._seen, self._roles = activities, roles
        self._last = len(activities.demo) - 1

    def of_hold(self, hold: Holding) -> Iterator[FoundSkill]:
        arm, body, (closing, closed, _) = hold.arm, hold.body, hold.grasp
        partner = next(
            (
                other
                for other in self._seen.holds
                if other.body == body and other.arm != arm
                if other.grasp.start < hold.end and hold.grasp.start < other.end
            ),
            None,
        )
        start = self._approach(arm, body, closing)
        grasp = FoundSkill("grasped", body, body, start, closed, (closing, closed))
        if partner and self._carry_together(hold, partner):
            yield grasp
            yield self._carried(hold, partner)
        elif partner and partner.end > hold.end:
            yield replace(grasp, end=self._lifted(hold))
            yield from self._handed_over(hold, partner)
        elif (target := self._target(hold)) is not None:
            yield grasp if partner else replace(grasp, end=self._lifted(hold))
            yield self._placed(hold, target)
        elif partner:
            yield grasp
            yield FoundSkill("kept", body, body, partner.end, hold.end, (hold.end, hold.end))
        else:
            yield replace(grasp, end=hold.end)

    def of_push(self, push: Push) -> FoundSkill:
        start, end = push.start, push.end
        events = self._seen.events[push.arm]
        before = [event for event in events if event.start <= start]
        reach = self._seen.reach(push.arm, push.body)
        if before and before[-1].closes and reach[before[-1].end : start + 1].max(initial=0) < 0.01:
            release = next((e for e in events if e.start > start and not e.closes), None)
            start = before[-1].start
            if release and reach[end : release.start + 1].max(initial=0) < 0.01:
                end = max(end, release.end)
        rows = self._before(push.arm, start), self._after(push.arm, end, _RETREAT_M)
        return FoundSkill("moved", push.body, push.body, *rows, (start, end))

    def nearest_touch(self) -> tuple[str, FoundSkill] | None:
        """Where nothing moves, find the body that a hand goes to, and keep all that follows."""
        named = [n for n in self._seen.bodies if owner_of(n) in self._roles.objects]
        reach = {(a, n): self._seen.reach(a, n) for a in self._seen.events for n in named}
        arm, body = min(reach, key=lambda pair: reach[pair].min(), default=("", ""))
        if not arm or not (near := np.flatnonzero(reach[arm, body] < _APPROACH_M)).size:
            return None
        start = self._before(arm, int(near[0]))
        return arm, FoundSkill("reached", body, body, start, self._last, (near[0], self._last))

    def _target(self, hold: Holding) -> str | None:
        """Name what it is carried to: a body, none for a place in the world, or None if nowhere."""
        if destination := self._seen.destination(hold):
            return destination
        if container := self._roles.containers.get(hold.body):
            return container
        return "" if hold.release or hold.body in self._roles.located else None

    def _placed(self, hold: Holding, target: str) -> FoundSkill:
        start = self._before(hold.arm, hold.end, _PLACING_M)
        near = [name for name in self._seen.bodies if owner_of(name) == owner_of(target)]
        while start > hold.grasp.end and self._is_near(hold.body, near, start):
            start -= _STRIDE
        done = hold.release.end if hold.release else hold.end
        end = self._after(hold.arm, done, _RETREAT_M) if hold.release else done
        return FoundSkill("placed", hold.body, target, start, end, (hold.end, done))

    def _lifted(self, hold: Holding) -> int:
        """Find the row at which the object is off its support, and out of whatever held it."""
        row = self._after(hold.arm, hold.grasp.end, _LIFT_M)
        others = [name for name in self._seen.bodies if owner_of(name) != hold.body]
        around = [n for n in others if self._seen.gap(hold.body, n, hold.grasp.start) < 0.005]
        while row < hold.end and self._is_near(hold.body, around, row):
            row += _STRIDE
        return min(row, hold.end)

    def _handed_over(self, hold: Holding, taker: Holding) -> Iterator[FoundSkill]:
        arm, taken = hold.arm, min(taker.grasp.start, hold.end - 2)
        start = self._before(arm, taken, _PLACING_M)
        yield FoundSkill("offered", hold.body, "", start, taken, (taken, taken))
        done = hold.release.end if hold.release else hold.end
        end = self._after(arm, done, 2 * _RETREAT_M)
        yield FoundSkill("released", hold.body, hold.body, hold.end - 1, end, (hold.end, done))

    def _carry_together(self, first: Holding, second: Holding) -> bool:
        rows = slice(max(first.grasp.end, second.grasp.end), min(first.end, second.end) + 1)
        places = self._seen.demo.object_poses[first.body][rows, :3, 3]
        ends_alike = not (first.release or second.release) or bool(
            first.release and second.release and abs(first.end - second.end) < 30
        )
        if not len(places) or not ends_alike:
            return False
        return bool(np.linalg.norm(places - places[0], axis=1).max() > _CARRIED_TOGETHER_M)

    def _carried(self, hold: Holding, partner: Holding) -> FoundSkill:
        start = max(hold.grasp.end, partner.grasp.end) + 1
        if (target := self._target(hold)) is None:
            return FoundSkill("carried", hold.body, hold.body, start, hold.end, (start, hold.end))
        both = [self._placed(each, target) for each in (hold, partner)]
        start, end = max(min(s.start for s in both), start), max(s.end for s in both)
        return FoundSkill("carried", hold.body, target, start, end, (start, end))

    def _is_near(self, body: str, others: list[str], row: int) -> bool:
        return any(self._seen.gap(body, other, row) < _CLEAR_M for other in others)

    def _approach(self, arm: str, body: str, closing: int) -> int:
        """Find where the last approach begins, before the fingers are around any of the object."""
        start, first = self._before(arm, closing), self._free_from(arm, closing)
        outside = np.flatnonzero(self._seen.reach(arm, body)[first : start + 1] > _CLEAR_M)
        return first + int(outside[-1]) if len(outside) else start

    def _free_from(self, arm: str, row: int) -> int:
        return max((event.end for event in self._seen.events[arm] if event.end < row), default=0)

    def _before(self, arm: str, row: int, radius: float = _APPROACH_M) -> int:
        """Find the last row at which the hand was that far from where it is at `row`.

        It goes no further back than the gripper's previous action, such as a missed grasp.
        """
        hand = self._seen.demo.eef_poses[arm][:, :3, 3]
        first = self._free_from(arm, row)
        distances = np.linalg.norm(hand[first : row + 1] - hand[row], axis=1)
        away = np.flatnonzero(distances > radius)
        return first + int(away[-1] if len(away) else distances.argmax())

    def _after(self, arm: str, row: int, radius: float) -> int:
        hand = self._seen.demo.eef_poses[arm][:, :3, 3]
        last = min((e.start for e in self._seen.events[arm] if e.start > row), default=self._last)
        distances = np.linalg.norm(hand[row : last + 1] - hand[row], axis=1)
        return row + int(np.argmax(distances >= min(radius, 0.95 * distances.max())))
