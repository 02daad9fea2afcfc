"""Chooses the attempts in which an imperfect operator misses a grasp or drops an object."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from demoforge_core.task.script import ScriptStep
from demoforge_rollout.scripted.performance import CLOSED, is_grasp

_ONE_IN = 4
_DROP_HEIGHT_M = (0.02, 0.035)
# Keeps these random numbers apart from the layout's and the hands', which have the same seed.
_BLOCK_STREAM, _ATTEMPT_STREAM = 2, 3

StepPlace = tuple[str, int]
"""An arm, and the number of a step in its script."""


@dataclass(frozen=True)
class MishapPlan:
    miss: StepPlace | None
    """The grasp that closes on nothing at first."""
    drops: Sequence[StepPlace]
    """The grasp whose object is dropped, or each arm's where they lift it together."""
    drop_height_m: float


def plan_mishaps(
    scripts: Mapping[str, Sequence[ScriptStep]],
    is_loose: Callable[[str], bool],
    seed: int,
    attempt: int,
) -> MishapPlan:
    """Plan an attempt. Of every four in a row, one has a miss and one a drop, perhaps the same."""
    block, turn = divmod(attempt, _ONE_IN)
    miss_turn, drop_turn = np.random.default_rng([seed, block, _BLOCK_STREAM]).integers(
        _ONE_IN, size=2
    )
    grasps: list[StepPlace] = []
    lifts: dict[str | StepPlace, list[StepPlace]] = {}
    for arm, script in scripts.items():
        trigger = 0.0
        for number, step in enumerate(script):
            if step.object and is_grasp(step) and trigger < CLOSED:
                grasps.append((arm, number))
                after = script[number + 1 : number + 2]
                if after and _carries(after[0]) and is_loose(step.object):
                    lifts.setdefault(after[0].meet or (arm, number), []).append((arm, number))
            trigger = trigger if step.gripper is None else step.gripper
    drops = [places for key, places in lifts.items() if len(places) == _arms_at(scripts, key)]
    rng = np.random.default_rng([seed, attempt, _ATTEMPT_STREAM])
    return MishapPlan(
        grasps[rng.integers(len(grasps))] if grasps and turn == miss_turn else None,
        drops[rng.integers(len(drops))] if drops and turn == drop_turn else (),
        rng.uniform(*_DROP_HEIGHT_M),
    )


def _carries(step: ScriptStep) -> bool:
    """Tell whether the step after a grasp takes the object up and away."""
    if step.is_relative:
        return step.offset[2] > 0
    return step.joint is None


def _arms_at(scripts: Mapping[str, Sequence[ScriptStep]], lift: str | StepPlace) -> int:
    """Count the arms that wait for each other at a lift. All must drop, or none may."""
    return max(sum(any(step.meet == lift for step in steps) for steps in scripts.values()), 1)
