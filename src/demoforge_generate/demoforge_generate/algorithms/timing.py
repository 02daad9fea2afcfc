"""Joins a transit and a skill into one smooth run of actions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.action import RATE_HZ
from demoforge_generate.algorithms.base import ArmActions, Stretch
from demoforge_generate.algorithms.paths import (
    BRIDGE_M_S,
    EASING_STEPS,
    eased,
    resampled,
    slowed_rows,
)
from demoforge_generate.algorithms.segments import Skill
from demoforge_generate.datastream import Datastream

_REGRIP_STEPS = 12
# What a right-angled corner at full speed asks for, in m/s².
_ACCELERATION = math.sqrt(2) * BRIDGE_M_S * RATE_HZ / EASING_STEPS
_OVER_SOURCE = 1.7
_MOST_SLOWED = 2.0


@dataclass(frozen=True)
class SkillMove:
    """A skill as actions, with the transit to its start."""

    skill: Skill
    actions: Array
    transit_steps: int
    source_rows: NDArray[np.intp]

    def part(self, rows: NDArray[np.intp]) -> ArmActions:
        """Select rows, which must all be in the transit or all be after it."""
        in_transit, skill = bool(rows[0] < self.transit_steps), self.skill
        return ArmActions(
            self.actions[rows], skill.place.number, skill.source, in_transit, self.source_rows[rows]
        )

    def stretches(self) -> Iterator[Stretch]:
        """Yield the transit and then the skill, with the other arms holding still."""
        for rows in np.split(np.arange(len(self.actions)), [self.transit_steps]):
            if len(rows):
                yield {self.skill.place.arm: self.part(rows)}


def timed_move(
    skill: Skill, transit: Array, replay: Array, stream: Datastream, env_id: int
) -> SkillMove:
    """Ease two runs of joint targets into one, which stops only where it may wait for another arm.

    Args:
        transit: A row for each step up to the skill's start.
        replay: A row for each of the skill's poses.
    """
    task, place = stream.task, skill.place
    last = stream.embodiment.split(stream.last_actions([env_id])[0])[place.arm]
    previous, grip = np.split(last, [replay.shape[1]])
    together = task.coordination(place) is not None
    # Coordinated arms are slowed as one, when their actions are carried out.
    max_speed = math.inf if together else task.robot.arms[place.arm].max_speed
    regrips = np.abs(grip - skill.gripper[0]).max() > 0.1
    waits = max(task.subtask(place).num_fixed_steps, _REGRIP_STEPS - len(transit) if regrips else 0)
    transit = np.vstack([transit, np.tile(transit[-1], (waits, 1))])
    shares = np.minimum(np.arange(1, len(transit) + 1) / min(_REGRIP_STEPS, len(transit)), 1)
    gripper = np.vstack([grip + np.outer(shares, skill.gripper[0] - grip), skill.gripper])

    slowness = math.sqrt(_ACCELERATION / max(_OVER_SOURCE * skill.source_acceleration, 1e-9))
    slowness = min(max(slowness, 1), _MOST_SLOWED)
    easing = math.ceil(EASING_STEPS * slowness)
    lead = _stretched(np.arange(len(transit)), slowness)
    rows = np.concatenate(
        [lead, len(transit) + _stretched(slowed_rows(replay, transit[-1], max_speed), slowness)]
    )
    joints = resampled(np.vstack([previous, transit, replay]), rows + 1)

    stops = {0, len(lead) if together else 0, len(rows)}
    # Coordinated arms stop at the same rows, so that their skills stay equally long.
    waiting = pair.places if (pair := task.coordination(place)) else [place]
    kept = max((steps for each in waiting for _, steps in task.awaited(each)), default=0)
    if 0 < kept < len(rows) - (len(lead) if together else 0):
        easing_last = min(easing, (kept + 1) // 2)
        stops.add(len(rows) - (kept - easing_last + 1))
    else:
        easing_last = easing
    parts, numbers = [], []
    for start, end in pairwise(sorted(stops)):
        steps = easing_last if end == len(rows) else easing
        parts.append(eased(joints[start:end], joints[start - 1] if start else previous, steps))
        numbers.append(np.pad(rows[start:end], (steps // 2, (steps - 1) // 2), "edge"))
    nearest = np.concatenate(numbers).round().astype(int).clip(0)
    actions = np.hstack([np.vstack(parts), gripper[nearest]])
    source_rows = skill.source_rows[(nearest - len(transit)).clip(0, len(skill.source_rows) - 1)]
    return SkillMove(skill, actions, len(parts[0]) if together else len(lead), source_rows)


def _stretched(rows: Array | NDArray[np.intp], slowness: float) -> Array:
    """Spread rows, which go on from -1, over more steps."""
    places = np.linspace(-1, len(rows) - 1, math.ceil(len(rows) * slowness) + 1)[1:]
    return np.asarray(np.interp(places, np.arange(-1, len(rows)), [-1, *rows]))
