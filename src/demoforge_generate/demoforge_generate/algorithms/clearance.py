"""Whether the robot can do a skill without striking anything, and small changes that help."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from demoforge_core.geometry.poses import Array, make_pose
from demoforge_core.task.objects import owner_of
from demoforge_core.task.subtasks import Subtask
from demoforge_generate.algorithms.segments import Skill
from demoforge_generate.demos.gripper_events import gripper_events
from demoforge_generate.planning.base import ROBOT, CollisionWorld

_CHECK_EVERY_M = 0.02
_BYSTANDER_M = 0.002
# A source may brush what it works on, and the surface under it.
_BRUSH_M = -0.001
_SURFACES = ("the floor", "the table", "the surroundings")
_CLOSED = 0.5
# An object between the jaws stops them at about this.
_GRIPPING = 0.7
_NARROWED = (0.15, 0.28, 0.4)
_RAISED_M = (0.003, 0.006, 0.01)
_REOPENING_STEPS = 6


class SkillClearance:
    def __init__(self, world: CollisionWorld, subtask: Subtask) -> None:
        self._world, self._reference = world, subtask.object_ref
        self._holds = bool(world.held)

    def overlap(self, skill: Skill, path: Array, joints: Array) -> float:
        """Measure how far the robot would go into what it should keep clear of, in metres."""
        command, worst = skill.gripper[:, 0], 0.0
        events = gripper_events(command)
        grasps = bool(events) and events[-1].closes and self._reference == owner_of(self._reference)
        # From here on the hand is meant to touch its object, or has taken it away.
        touches = events[-1].start if grasps else 0
        for row in _rows_to_check(path, {row for event in events for row in event[:2]}):
            if self._holds and command[row] > command[0] - 0.1:
                self._world.shape_fingers(None)
            else:
                gripping = grasps and row > touches
                self._world.shape_fingers(min(command[row], _GRIPPING if gripping else 1))
            for pair, gap in self._world.gaps(joints[row]).items():
                if not (others := [name for name in pair if name not in ROBOT]):
                    worst = max(worst, -gap)
                elif len(others) == 1:
                    worst = max(
                        worst, self._least_gap(others[0], row > touches or not grasps) - gap
                    )
        return worst

    def remedies(self, skill: Skill) -> Iterator[Skill]:
        """Yield the skill with the fingers opened less far, and with a grasp that is higher."""
        if skill.gripper.shape[1] == 1 and skill.gripper.min() < _NARROWED[0]:
            for least in _NARROWED:
                gripper = np.maximum(skill.gripper, least)
                if skill.gripper[-1, 0] < least:
                    shares = np.linspace(0, 1, len(gripper[-_REOPENING_STEPS:]))[:, None]
                    gripper[-_REOPENING_STEPS:] += shares * (skill.gripper[-1] - least)
                yield replace(skill, gripper=gripper)
        if not self._holds and skill.gripper[0, 0] < _CLOSED < skill.gripper[-1, 0]:
            for height in _RAISED_M:
                yield replace(skill, transforms=make_pose((0, 0, height)) @ skill.transforms)

    def _least_gap(self, name: str, may_touch: bool) -> float:
        if name == self._reference and may_touch and not self._holds:
            return -math.inf
        if name in _SURFACES:
            return 0.0
        return _BRUSH_M if owner_of(name) == owner_of(self._reference) else _BYSTANDER_M


def _rows_to_check(path: Array, wanted: set[int]) -> list[int]:
    travelled = np.cumsum(np.linalg.norm(np.diff(path[:, :3, 3], axis=0), axis=1))
    spaced = np.flatnonzero(np.diff(travelled // _CHECK_EVERY_M, prepend=0)) + 1
    return sorted({0, *spaced.tolist(), *wanted, len(path) - 1})
