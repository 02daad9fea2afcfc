import numpy as np

from demoforge_core.task.conditions import GripperOpen, Lifted, World
from demoforge_core.task.success import SuccessMonitor

RULE = (
    GripperOpen(test="gripper_open", arm="arm"),
    Lifted(test="lifted", object="cube", height=0.1),
)


def world(height, speed=0.0):
    pose = np.array([0, 0, height, 0, 0, 0, 1])
    return World({"cube": pose}, {"cube": np.array([speed, 0, 0])}, {"arm": 0.0})


def after(worlds):
    monitor = SuccessMonitor(RULE, rate_hz=10)
    for each in worlds:
        monitor.update(each)
    return monitor.settled, monitor.stuck


def test_it_names_the_first_condition_that_does_not_hold():
    monitor = SuccessMonitor(RULE)
    assert (monitor.holds(world(0)), monitor.first_unmet(world(0))) == (False, 1)
    assert (monitor.holds(world(0.2)), monitor.first_unmet(world(0.2))) == (True, None)


def test_it_settles_after_half_a_second_of_success_at_rest():
    up, moving = world(0.2), world(0.2, speed=0.01)
    assert after([up] * 4) == (False, False)
    assert after([up] * 5) == (True, False)
    assert after([up] * 4 + [moving] + [up] * 4) == (False, False)


def test_it_is_stuck_only_while_a_resting_scene_fails_the_rule():
    assert after([world(0)] * 5) == (False, True)
    assert after([world(0)] * 5 + [world(0.2)]) == (False, False)
