"""The imperfect operator, measured from its takes."""

import math

import numpy as np
import pytest

from demoforge_core.geometry.poses import unflatten
from demoforge_core.task import load_task
from demoforge_rollout.scripted.mishaps import plan_mishaps
from demoforge_rollout.teleoperation import ScriptedRig

STACK = load_task("stack")


def plans(task, seed=0, count=200):
    return [
        plan_mishaps(task.operator, lambda name: "/" not in name, seed, n) for n in range(count)
    ]


def squeezes(take):
    """For each closing of the gripper: the cube's centre in the tool's frame as it begins, the
    tool's tilt then, and whether the cube was lifted before the gripper opened."""
    arm, cube = take.arms["arm"], take.objects["red_cube"]
    closed = np.diff((arm.gripper.command > 0.1).astype(int))
    times = arm.gripper.t[np.flatnonzero(closed)].reshape(-1, 2)
    for start, end in times:
        tool = unflatten(arm.tcp.values[np.searchsorted(arm.tcp.t, start)])
        rows = cube.values[(cube.t >= start) & (cube.t <= end), :3]
        tilt = math.degrees(math.acos(-tool[2, 2]))
        yield math.dist(rows[0, :2], tool[:2, 3]), tilt, rows[:, 2].max() > 0.035


def test_one_attempt_in_every_four_misses_and_one_drops():
    planned = plans(STACK)
    for first in range(0, len(planned), 4):
        four = planned[first : first + 4]
        assert [plan.miss for plan in four if plan.miss] == [("arm", 1)]
        assert [plan.drops for plan in four if plan.drops] == [[("arm", 1)]]
    assert [plan.miss for plan in planned] != [plan.miss for plan in plans(STACK, seed=1)]


@pytest.mark.parametrize(
    ("task", "drops"),
    [
        ("tray_lift", {(("right", 1), ("left", 1))}),
        ("handover", {(("right", 1),)}),
        ("stack_three", {(("arm", 1),), (("arm", 7),)}),
        ("mug_cleanup", {(("arm", 5),)}),
    ],
)
def test_it_drops_only_what_it_can_pick_up_again(task, drops):
    assert {tuple(plan.drops) for plan in plans(load_task(task)) if plan.drops} == drops


@pytest.mark.slow
def test_kept_takes_really_miss_drop_and_grasp_askew():
    rig = ScriptedRig(STACK, imperfect=True)
    takes = [rig.attempt("narrow", 0, number) for number in range(4)]
    assert {(take.meta.source, take.meta.task_success_at_stop) for take in takes} == {
        ("scripted", True)
    }
    measured = [list(squeezes(take)) for take in takes]
    lifts = [[lifted for *_, lifted in each] for each in measured]
    missed, dropped = [False in each for each in lifts], [sum(each) == 2 for each in lifts]
    assert (sum(missed), sum(dropped)) == (1, 1)
    assert missed == ["missed red_cube" in take.meta.notes for take in takes]
    assert dropped == ["dropped red_cube" in take.meta.notes for take in takes]
    off_m, tilts = np.array([each[:2] for take in measured for each in take if each[2]]).T
    assert 0.004 < off_m.max() < 0.01
    assert 6 < tilts.max() < 12.5
