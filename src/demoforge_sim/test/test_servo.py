"""How the arm follows its commands."""

import math

import numpy as np
import pytest

from demoforge_core.streams.samples import JointSample
from demoforge_data.take.lag import best_lag
from demoforge_sim.physics.simulation import Simulation


def follow(task, scene, servo, ticks_a_command, motion, seconds):
    """The times, and the commanded and measured offsets from home."""
    simulation = Simulation(task, scene, servo)
    simulation.reset("narrow", 0, 0)
    arm = simulation.arms["arm"]
    home = np.array(arm.description.home)
    times, measured = np.arange(0, seconds, ticks_a_command * 0.002), []
    for t in times:
        measured.append(arm.joints - home)
        simulation.command("arm", JointSample(simulation.stamp_ns, home + motion(t), 0.0))
        simulation.step(ticks_a_command)
    return times, np.array([motion(t) for t in times]), np.array(measured)


def sway(t):
    return np.full(6, -0.1 * (1 - math.cos(1.5 * t)))


@pytest.mark.parametrize(
    ("servo", "ticks_a_command", "least_s", "most_s"),
    [("feed_forward", 2, 0, 0.04), ("feed_forward", 17, 0, 0.06), ("reference", 2, 0.19, 0.21)],
)
def test_feed_forward_removes_most_of_the_lag(task, scene, servo, ticks_a_command, least_s, most_s):
    t, commanded, measured = follow(task, scene, servo, ticks_a_command, sway, 4.2)
    assert least_s <= best_lag(t, commanded, t, measured).seconds <= most_s


def test_a_sudden_stop_overshoots_by_less_than_a_millimetre(task, scene):
    def turn(t):
        return np.array([0.33 * min(t, 0.5), 0, 0, 0, 0, 0])

    _, commanded, measured = follow(task, scene, "feed_forward", 2, turn, 1.5)
    reach_m = 0.485
    assert (measured[:, 0].max() - commanded[-1, 0]) * reach_m < 0.001
    assert measured[-1, 0] == pytest.approx(commanded[-1, 0], abs=1e-3)


def test_when_commands_cease_the_arm_stays_at_the_last(simulation):
    arm = simulation.arms["arm"]
    target = arm.joints - 0.02
    simulation.command("arm", JointSample(simulation.stamp_ns, target, 0.0))
    simulation.step(750)
    assert np.array_equal(simulation.data.ctrl[:6], target)
    assert arm.joints == pytest.approx(target, abs=0.005)


def test_targets_are_held_within_the_actuators_ranges(simulation):
    simulation.command("arm", JointSample(0, np.full(6, 1e300), 7.0))
    simulation.step(50)
    assert np.array_equal(simulation.data.ctrl, simulation.model.actuator_ctrlrange[:, 1])
    assert simulation.data.time == pytest.approx(0.1)


def test_the_gripper_reads_zero_when_open_and_one_when_closed(simulation):
    joints = simulation.arms["arm"].joints
    for gripper in (1.0, 0.0):
        simulation.command("arm", JointSample(simulation.stamp_ns, joints, gripper))
        simulation.step(500)
        assert simulation.observe()[1]["arm"].joints.gripper == pytest.approx(gripper, abs=0.03)
