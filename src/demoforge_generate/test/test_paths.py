import numpy as np
import pytest

from demoforge_core.geometry.pose_arrays import angles_between
from demoforge_core.geometry.poses import make_pose, rotation_from_rpy
from demoforge_generate.algorithms.paths import bridge, shaken, within_speed

LOW = make_pose((0.3, 0, 0.05), np.eye(3))
HIGH = make_pose((0.6, 0.2, 0.25), rotation_from_rpy(yaw=1))


@pytest.mark.parametrize(("start", "goal"), [(LOW, HIGH), (HIGH, LOW)])
def test_a_bridge_takes_small_steps_and_stays_above_the_straight_line(start, goal):
    path = np.array([start, *bridge(start, goal, 5), goal])
    assert np.linalg.norm(np.diff(path[:, :3, 3], axis=0), axis=1).max() < 0.01
    assert angles_between(path[1:], path[:-1]).max() < 0.03
    assert (path[:, 2, 3] >= np.linspace(start[2, 3], goal[2, 3], len(path)) - 1e-12).all()


def test_a_short_bridge_still_has_its_least_number_of_steps():
    assert [len(bridge(LOW, LOW, steps)) for steps in (0, 5)] == [0, 5]


def test_noise_has_its_stated_size_and_begins_at_none():
    still = np.tile(LOW, (20_000, 1, 1))
    moved = shaken(still, 0.02, np.random.default_rng(0))
    assert np.allclose(moved[0], LOW)
    assert moved[::10, :3, 3].std(axis=0) == pytest.approx([0.001] * 3, rel=0.1)
    assert np.sqrt(np.mean(angles_between(moved[::10], LOW) ** 2) / 3) == pytest.approx(0.01, 0.1)


def test_only_what_is_too_fast_is_slowed_and_it_keeps_its_path():
    first = np.array([0.01, 0.02, 0.5, 0.51])
    actions, limits = np.column_stack([first, -first / 2, [0, 0, 1, 1]]), np.array([1, 1, np.inf])
    slowed = within_speed(actions, np.zeros(3), limits)
    assert np.abs(np.diff(slowed[:, 0], prepend=0)).max() <= 1 / 30 + 1e-12
    assert np.allclose(slowed[:, 1], -slowed[:, 0] / 2)
    assert np.allclose(slowed[-1], actions[-1])
    assert len(slowed) == 18
    assert np.array_equal(within_speed(actions[:2], np.zeros(3), limits), actions[:2])
