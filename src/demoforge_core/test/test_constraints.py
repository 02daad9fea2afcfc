import math
import re

import numpy as np
import pytest

from demoforge_core.config.base import parse
from demoforge_core.errors import ConfigError
from demoforge_core.robot.description import RobotDescription
from demoforge_core.task import TaskDescription, load_task
from demoforge_core.task.conditions import At, Upright, World

TASK = load_task("handover")


def tie(kind, first, second, **keys):
    return {"constraint_type": kind, "eef_subtask_constraint_tuple": [first, second], **keys}


def after(first, second, steps=-1):
    return tie("sequential", first, second, sequential_min_time_diff=steps)


def together(first, second, **keys):
    return tie("Coordination", first, second, **keys)


def changed(**changes):
    return parse(TaskDescription, dict(TASK) | changes, "task.yaml")


R0, R1, R2, L0, L1 = ("right", 0), ("right", 1), ("right", 2), ("left", 0), ("left", 1)


@pytest.mark.parametrize(
    "constraints",
    [
        [after(R0, L0), after(L0, R0)],
        [after(R1, L0), after(L1, R0, 5)],
        [after(R1, R0)],
        [after(L0, L0, 1)],
        [together(R0, L0), after(R0, L0, 5)],
        [together(R0, L1), together(R1, L0)],
        [together(R1, L0), after(L1, R0)],
    ],
)
def test_constraints_that_would_deadlock_are_refused_with_the_circle(constraints):
    with pytest.raises(ConfigError, match=r"would deadlock: the \w+ of .*, which waits for the"):
        changed(constraints=constraints)


@pytest.mark.parametrize(
    "constraints",
    [
        [after(R0, L0), after(L0, R0, 0)],
        [after(R0, L0, 5), after(L0, R1)],
        [together(R0, L0), together(R2, L1, coordination_synchronize_start=True), after(R1, L1)],
    ],
)
def test_constraints_that_can_all_be_met_load(constraints):
    assert len(changed(constraints=constraints).constraints) == len(constraints)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ([after(("middle", 0), L0)], "constraints[0]: no arm 'middle'"),
        ([after(R0, L0), after(R0, ("left", 2))], "constraints[1]: no subtask left[2]"),
        ([together(R0, R1)], "are of one arm"),
        ([together(R0, L0), together(R0, L1)], "right[0] is coordinated twice"),
        ([after(R0, L0, -2)], "sequential_min_time_diff"),
    ],
)
def test_a_constraint_that_makes_no_sense_is_refused_by_name(constraints, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        changed(constraints=constraints)


def test_constraints_follow_the_arms_of_another_robot():
    robot = RobotDescription(
        name="pair", arms=dict(zip("ab", TASK.robot.arms.values(), strict=True))
    )
    assert TASK.with_robot(robot).constraints[0].places == (("a", 1), ("b", 0))


@pytest.mark.parametrize(
    ("right", "left", "message"),
    [("ab", "ba", "would wait for each other"), ("aa", "a", "at 'a'"), ("ab", "a", "`meet: b`")],
)
def test_scripts_that_cannot_meet_are_refused(right, left, message):
    scripts = {"right": right, "left": left}
    with pytest.raises(ConfigError, match=message):
        changed(operator={arm: [{"meet": name} for name in each] for arm, each in scripts.items()})


def test_at_and_upright_measure_how_far_they_are_from_holding():
    tilted = np.array([1, 2, 3, math.sin(0.15), 0, 0, math.cos(0.15)])
    world = World({"tray": tilted, "turned": np.array([0, 0, 0, 0, 0, -1.0, 0])}, {}, {})
    assert Upright(test="upright", object="tray").shortfall(world) == pytest.approx(0.2)
    assert Upright(test="upright", object="turned").holds(world)
    at = At(test="at", object="tray", position=(1, 2, 3.5), distance=0.1)
    assert at.shortfall(world) == pytest.approx(0.4)
