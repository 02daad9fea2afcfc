"""Whether the robot can do a skill without striking anything, and small changes that help."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from demoforge_core.geometry.poses import Array, make_pose
from demoforge_core.task.objects import owner_of
from demoforge_generate.algorithms.segments import Skill
from demoforge_generate.demos.gripper_events import gripper_events
from demoforge_generate.planning.base import ROBOT, CollisionWorld

_CHECK_EVERY_M = 0.02
_BYSTANDER_M = 0.002
# The servo sags by about this.
_SURFACE_M = 0.002
# A source may brush what it works on.
_BRUSH_M = -0.001
_SURFACES = ("the floor", "the table", "the surroundings")
_NARROWED = (0.2, 0.3, 0.4)
_MOST_RAISED_M = 0.012
_REOPENING_STEPS = 6


class Overlap(NamedTuple):
    """How far the robot would go into what it should keep clear of, in metres."""

    surface: float = 0.0
    """The floor or the table."""
    other: float = 0.0


class SkillClearance:
    def __init__(self, world: CollisionWorld, reference: str) -> None:
        """`reference` is the rigid body that the skill works on, if any."""
        self._world, self._reference = world, reference
        self._holds = bool(world.held)

    def overlap(self, skill: Skill, path: Array, joints: Array) -> Overlap:
        command, surface, other = skill.gripper[:, 0], 0.0, 0.0
        events = gripper_events(command)
        grasps = bool(events) and events[-1].closes and self._reference == owner_of(self._reference)
        # After this row the hand is meant to touch its object, or has taken it away.
        apart_until = events[-1].start if grasps else -1
        for row in _rows_to_check(path, {row for event in events for row in event[:2]}):
            grips = self._holds and command[row] > command[0] - 0.1
            self._world.shape_fingers(None if grips else command[row])
            for pair, gap in self._world.gaps(joints[row]).items():
                things = [name for name in pair if name not in ROBOT]
                if len(things) == 2 or (things and things[0] in self._world.held):
                    continue
                if not things:
                    other = max(other, -gap)
                elif things[0] in _SURFACES:
                    surface = max(surface, _SURFACE_M - gap)
                elif things[0] != self._reference or row <= apart_until or self._holds:
                    is_own = owner_of(things[0]) == owner_of(self._reference)
                    other = max(other, (_BRUSH_M if is_own else _BYSTANDER_M) - gap)
        return Overlap(surface, other)

    def remedies(self, skill: Skill, overlap: Overlap) -> Iterator[Skill]:
        """Yield the skill raised off the surface, and with the fingers opened less far."""
        if overlap.surface > _MOST_RAISED_M:
            return
        if overlap.surface:
            raised = make_pose((0, 0, overlap.surface + _SURFACE_M / 4)) @ skill.transforms
            yield (skill := replace(skill, transforms=raised))
        if overlap.other and skill.gripper.shape[1] == 1 and skill.gripper.min() < _NARROWED[0]:
            for least in _NARROWED:
                gripper = np.maximum(skill.gripper, least)
                if skill.gripper[-1, 0] < least:
                    shares = np.linspace(0, 1, len(gripper[-_REOPENING_STEPS:]))[:, None]
                    gripper[-_REOPENING_STEPS:] += shares * (skill.gripper[-1] - least)
                yield replace(skill, gripper=gripper)


def _rows_to_check(path: Array, wanted: set[int]) -> list[int]:
    travelled = np.cumsum(np.linalg.norm(np.diff(path[:, :3, 3], axis=0), axis=1))
    spaced = np.flatnonzero(np.diff(travelled // _CHECK_EVERY_M, prepend=0)) + 1
    return sorted({0, *spaced.tolist(), *wanted, len(path) - 1})
