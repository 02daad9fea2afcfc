"""Plans the rest of a task from its middle."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from demoforge_core.geometry.pose_arrays import angles_between
from demoforge_core.geometry.poses import Pose
from demoforge_generate.algorithms.base import ArmActions, Stretch
from demoforge_generate.algorithms.moves import best_move
from demoforge_generate.algorithms.segments import Skill
from demoforge_generate.algorithms.skill_selector import SkillSelector
from demoforge_generate.datastream import Datastream
from demoforge_generate.demos.gripper_events import gripper_events

_OPENING_STEPS = 10
_METRES_A_RADIAN = 0.04
_BACKING_OFF, _LEAD_M = 3.0, 0.015
"""A hand joins a skill that far ahead of its nearest point, less so many times its distance."""


def opening(stream: Datastream, arm: str, subtask: int) -> Stretch:
    """Open a gripper where it is."""
    actions = np.tile(stream.embodiment.split(stream.last_actions()[0])[arm], (_OPENING_STEPS, 1))
    described = stream.task.robot.arms[arm]
    opened = [0.0, *(position for position, _ in described.fingers.values())]
    actions[:, len(described.joints) :] = opened
    return {arm: ArmActions(actions, subtask, "", in_transit=True)}


def resumed(stream: Datastream, first: int, rng: np.random.Generator) -> Iterator[Stretch]:
    """Do one arm's subtasks from that one on."""
    skills = SkillSelector(stream, 0, rng)
    for place in stream.task.places()[first:]:
        options = skills.options(place)
        if place.number == first:
            hand = stream.eef_poses(place.arm)[0]
            options = (joined(skill, hand) for skill in options)
        move = best_move(options, stream, 0, rng)
        skills.keep(move.skill)
        yield from move.stretches()


def joined(skill: Skill, hand: Pose) -> Skill:
    """Leave out the part of a skill's approach that the hand is already past.

    A hand that is well on its way goes on. Sent back to the skill's start, it would contradict the
    takes that go on from the same place. One that is off to the side first backs away.
    """
    events = gripper_events(skill.gripper[:, 0])
    if not events:
        return skill
    approach = skill.transforms[0] @ skill.poses[: events[0].start + 1]
    points = approach[:, :3, 3]
    misses = np.linalg.norm(points - hand[:3, 3], axis=1)
    misses += _METRES_A_RADIAN * angles_between(approach, hand)
    along = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))])
    nearest = int(misses.argmin())
    entry_m = min(along[nearest] + _LEAD_M, along[-1]) - _BACKING_OFF * misses[nearest]
    first = int(np.searchsorted(along, entry_m).clip(0, len(along) - 1))
    rest = slice(first, None)
    return replace(
        skill,
        poses=skill.poses[rest],
        gripper=skill.gripper[rest],
        source_rows=skill.source_rows[rest],
    )
