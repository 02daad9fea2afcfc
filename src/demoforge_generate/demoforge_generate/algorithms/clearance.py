"""Whether the robot can do a skill without striking anything, and small changes that help."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from demoforge_core.geometry.poses import Array, invert, make_pose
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
# A fixed jaw comes down this far beside an object, which the other jaw then pushes to it.
_BESIDE_M = 0.003
_SWEEP_STRIDE = 2


class Overlap(NamedTuple):
    """How far the robot would go into what it should keep clear of, in metres."""

    surface: float = 0.0
    """The floor or the table."""
    other: float = 0.0
    grasped: float = 0.0
    """What a gripper with a fixed jaw is about to grasp."""
    turn: float = 0.0
    """How far from the skill's orientation the hand stays, as the length of an arc."""

    @property
    def touches(self) -> bool:
        return bool(self.surface or self.other or self.grasped)


class SkillClearance:
    def __init__(
        self,
        world: CollisionWorld,
        reference: str,
        fixed_jaw: Array | None,
        riders: Collection[str],
    ) -> None:
        """Prepare to check one subtask's skills.

        Args:
            reference: The rigid body that they work on, if any.
            fixed_jaw: The way to a jaw that does not move, in the hand's frame.
            riders: What lies in that body, and so moves out of the way with it.
        """
        self._world, self._reference, self._fixed_jaw = world, reference, fixed_jaw
        self._riders = riders
        self._holds = bool(world.held)

    def overlap(self, skill: Skill, path: Array, joints: Array) -> Overlap:
        command, surface, other, grasped = skill.gripper[:, 0], 0.0, 0.0, 0.0
        events = gripper_events(command)
        grasps = bool(events) and events[-1].closes and self._reference == owner_of(self._reference)
        # After this row the hand is meant to touch its object, or has taken it away.
        apart_until = events[-1].start if grasps else -1
        still_until = events[0].end if events else 0
        wanted = {row for event in events for row in event[:2]}
        if self._fixed_jaw is not None:
            # The other jaw swings far out, and may clear at both ends what it strikes between.
            wanted.update(*(range(each.start, each.end, _SWEEP_STRIDE) for each in events))
        beside_until = -1 if self._fixed_jaw is None else apart_until
        for row in _rows_to_check(path, wanted):
            grips = self._holds and command[row] > command[0] - 0.1
            self._world.shape_fingers(None if grips else command[row])
            for pair, gap in self._world.gaps(joints[row]).items():
                things = [name for name in pair if name not in ROBOT]
                if len(things) == 2 or (things and things[0] in self._world.held):
                    continue
                if things and things[0] in self._riders and row > still_until:
                    continue
                if not things:
                    other = max(other, -gap)
                elif things[0] in _SURFACES:
                    surface = max(surface, _SURFACE_M - gap)
                elif things[0] == self._reference and row <= beside_until:
                    grasped = max(grasped, _BESIDE_M - gap)
                elif things[0] != self._reference or row <= apart_until or self._holds:
                    is_own = owner_of(things[0]) == owner_of(self._reference)
                    other = max(other, (_BRUSH_M if is_own else _BYSTANDER_M) - gap)
        return Overlap(surface, other, grasped)

    def remedies(self, skill: Skill, overlap: Overlap) -> Iterator[Skill]:
        """Yield the skill raised, with a fixed jaw moved aside, and with the fingers less open."""
        if overlap.surface > _MOST_RAISED_M:
            return
        if overlap.surface:
            raised = make_pose((0, 0, overlap.surface + _SURFACE_M / 4)) @ skill.transforms
            yield (skill := replace(skill, transforms=raised))
        if overlap.grasped and self._fixed_jaw is not None:
            closing = gripper_events(skill.gripper[:, 0])[-1]
            outward = (skill.transforms[0] @ skill.poses[closing.start])[:3, :3] @ self._fixed_jaw
            # A jaw that is deep in the object may measure its way out through the top.
            for _ in range(2):
                aside = make_pose(outward * (overlap.grasped + _BESIDE_M / 3))
                yield (skill := replace(skill, transforms=aside @ skill.transforms))
        if overlap.other and skill.gripper.shape[1] == 1 and skill.gripper.min() < _NARROWED[0]:
            for least in _NARROWED:
                gripper = np.maximum(skill.gripper, least)
                if skill.gripper[-1, 0] < least:
                    shares = np.linspace(0, 1, len(gripper[-_REOPENING_STEPS:]))[:, None]
                    gripper[-_REOPENING_STEPS:] += shares * (skill.gripper[-1] - least)
                yield replace(skill, gripper=gripper)


def riders_of(part: str, poses: Mapping[str, Array], boxes: Mapping[str, Array]) -> list[str]:
    """List the objects whose origins are within a part's bounds, as a cube's is in a drawer."""
    if part == owner_of(part) or part not in boxes:
        return []
    (low, high), part_T_world = boxes[part], invert(poses[part])
    others = (name for name in boxes if owner_of(name) != owner_of(part))
    places = {name: (part_T_world @ poses[name])[:3, 3] for name in others}
    return [name for name, place in places.items() if (low < place).all() and (place < high).all()]


def _rows_to_check(path: Array, wanted: set[int]) -> list[int]:
    travelled = np.cumsum(np.linalg.norm(np.diff(path[:, :3, 3], axis=0), axis=1))
    spaced = np.flatnonzero(np.diff(travelled // _CHECK_EVERY_M, prepend=0)) + 1
    return sorted({0, *spaced.tolist(), *wanted, len(path) - 1})
