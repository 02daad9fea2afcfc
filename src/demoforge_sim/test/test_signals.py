"""The wrench and the success rule, as the physics gives them."""

import math

import numpy as np
import pytest

from demoforge_core.streams.samples import JointSample


def wrench(simulation):
    return simulation.observe()[1]["arm"].wrench.values


def succeeded(simulation):
    return simulation.observe()[0].success


def hold_carrot_over_pot(simulation, height, aside=0.0):
    """Tipped, since it is longer than the pot is wide."""
    carrot, pot = (simulation.data.joint(f"object-{name}") for name in ("carrot", "pot"))
    tipped = (math.cos(-0.6), 0, math.sin(-0.6), 0)
    carrot.qpos = (*np.add(pot.qpos[:3], (aside, 0, height)), *tipped)


def test_the_tare_hides_the_grippers_weight(simulation):
    weight = 9.81 * simulation.model.body("arm/flange_frame").subtreemass[0]
    assert not wrench(simulation).any()
    tare = simulation.observe()[0].wrench_tare
    assert np.linalg.norm(tare[:3]) == pytest.approx(weight, rel=0.02)


def test_the_wrench_shows_a_push_until_it_is_tared_again(simulation):
    simulation.data.body("arm/robotiq_2f85/base").xfrc_applied[2] = 20
    simulation.step(500)
    # The flange's z points down, and the sign is that of the arm's force on the tool.
    assert wrench(simulation)[2] == pytest.approx(20, abs=0.5)
    simulation.zero_wrenches()
    simulation.step(4)
    assert wrench(simulation) == pytest.approx(0, abs=0.01)


def test_success_needs_the_carrot_at_rest_in_the_pot_and_the_gripper_open(simulation):
    assert not succeeded(simulation)
    hold_carrot_over_pot(simulation, 0.12)
    assert not succeeded(simulation)
    simulation.step(30)
    assert simulation.data.joint("object-carrot").qpos[2] < 0.11
    assert not succeeded(simulation)
    simulation.step(750)
    assert succeeded(simulation)
    simulation.command("arm", JointSample(0, simulation.arms["arm"].joints, 1.0))
    assert not succeeded(simulation)


def test_a_carrot_beside_the_pot_is_no_success(simulation):
    hold_carrot_over_pot(simulation, 0.12, aside=0.2)
    simulation.step(750)
    assert not succeeded(simulation)
