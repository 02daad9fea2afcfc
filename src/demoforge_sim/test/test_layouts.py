"""Where objects start."""

import math

import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import unflatten, yaw_of
from demoforge_core.task.layouts import Placement
from demoforge_sim.scene.layouts import LayoutDrawer


def draw(simulation, rng, **placements):
    """Each object's x, y and yaw, before it settles."""
    task, data = simulation.task, simulation.data
    drawer = LayoutDrawer(task, simulation.model, data, simulation.objects)
    drawer.draw("other", task.layouts["narrow"] | placements, rng)
    poses = simulation.object_poses(data.qpos)
    return {name: (*pose[:2], yaw_of(unflatten(pose))) for name, pose in poses.items()}


def poses(simulation, seed, attempt):
    simulation.reset("narrow", seed, attempt)
    return simulation.observe()[0].object_poses


def test_draws_fill_their_ranges_and_never_leave_them(simulation):
    rng = np.random.default_rng(0)
    carrots = np.array([draw(simulation, rng)["carrot"] for _ in range(300)])
    shares = (carrots - (0.45, 0.18, 0)) / (0.06, 0.06, 0.6109)
    assert abs(shares).max() <= 1
    assert shares.min(axis=0).max() < -0.95 < 0.95 < shares.max(axis=0).min()


def test_objects_keep_clear_of_each_other_and_of_the_base(simulation):
    anywhere = Placement(centre=(0.3, 0), spread=(0.3, 0.3))
    rng = np.random.default_rng(0)
    for _ in range(100):
        carrot, pot = (
            place[:2] for place in draw(simulation, rng, carrot=anywhere, pot=anywhere).values()
        )
        assert math.dist(carrot, pot) >= 0.095 + 0.125 + 0.02
        assert min(math.hypot(*carrot) - 0.095, math.hypot(*pot) - 0.125) >= 0.22


def test_a_layout_that_cannot_fit_says_what_collides(simulation):
    spot = Placement(centre=(0.5, 0))
    with pytest.raises(DemoforgeError, match=r"layouts\.other: carrot is too near pot\. Move"):
        draw(simulation, np.random.default_rng(0), carrot=spot, pot=spot)


def test_seed_and_attempt_alone_decide_the_poses(simulation):
    first = poses(simulation, 7, 1)
    for other in ((7, 2), (8, 1), (1, 7)):
        assert abs(poses(simulation, *other) - first).max() > 0.01
    simulation.step(50)
    assert np.array_equal(poses(simulation, 7, 1), first)


def test_objects_rest_where_they_were_drawn(simulation):
    drawn = draw(simulation, np.random.default_rng([3, 4]))
    for (x, y, yaw), pose in zip(
        drawn.values(), poses(simulation, 3, 4).reshape(2, 7), strict=True
    ):
        assert pose[:2] == pytest.approx((x, y), abs=0.005)
        assert abs(math.remainder(yaw_of(unflatten(pose)) - yaw, math.tau)) < 0.03
    simulation.step(250)
    assert simulation.observe()[0].object_poses[-7:] == pytest.approx(pose, abs=1e-4)


def test_an_unknown_layout_lists_the_known_and_changes_nothing(simulation):
    simulation.step(8)
    with pytest.raises(DemoforgeError, match=r"no layout 'huge'\. Layouts: narrow"):
        simulation.reset("huge", 0, 0)
    assert simulation.tick == 8


def test_a_seed_gives_the_layout_that_it_always_has(simulation):
    shares = np.random.default_rng([5, 6]).uniform(-1, 1, (2, 3))
    wanted = (0.45, 0.18, 0) + shares[0] * (0.06, 0.06, 0.6109)
    assert draw(simulation, np.random.default_rng([5, 6]))["carrot"] == pytest.approx(wanted)
