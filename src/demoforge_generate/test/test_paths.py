import numpy as np
import pytest

from demoforge_core.geometry.pose_arrays import angles_between, make_poses
from demoforge_core.geometry.poses import make_pose, rotation_from_rpy
from demoforge_generate.algorithms.cleaning import cleaned, without_tremor
from demoforge_generate.algorithms.paths import (
    bridge,
    eased,
    paced,
    paced_poses,
    shaken,
    within_speed,
)

LOW = make_pose((0.3, 0, 0.05), np.eye(3))
HIGH = make_pose((0.6, 0.2, 0.25), rotation_from_rpy(yaw=1))


@pytest.mark.parametrize(("start", "goal"), [(LOW, HIGH), (HIGH, LOW)])
def test_a_bridge_keeps_its_pace_and_stays_above_the_straight_line(start, goal):
    path = bridge(start, goal)
    assert np.allclose(path[[0, -1]], [start, goal])
    assert (path[:, 2, 3] >= np.linspace(start[2, 3], goal[2, 3], len(path)) - 1e-12).all()
    steps = paced_poses(path, lever_m=0)
    assert np.linalg.norm(np.diff(steps[:, :3, 3], axis=0), axis=1).max() <= 0.16 / 30


def test_a_raised_bridge_leaves_and_arrives_straight_up_and_down():
    path = bridge(LOW, HIGH, rise=0.1)[:, :3, 3]
    between = (path[:, 0] > 0.3 + 1e-9) & (path[:, 0] < 0.6 - 1e-9)
    assert np.allclose(path[between, 2], 0.35)
    assert np.allclose(path[[0, -1]], [LOW[:3, 3], HIGH[:3, 3]])


def test_a_bridge_can_turn_the_long_way_round():
    path = bridge(LOW, HIGH, long_way=True)
    assert angles_between(path[1:], path[:-1]).sum() == pytest.approx(2 * np.pi - 1)
    assert np.allclose(path[-1], HIGH)


def test_a_short_bridge_still_has_its_least_number_of_steps():
    assert len(paced(np.zeros((2, 6)), bridge(LOW, LOW), 1.0, least_steps=5)) == 5


def test_easing_runs_from_rest_to_rest_with_a_bounded_acceleration():
    path = eased(np.arange(1.0, 31)[:, None], np.zeros(1), steps=10)[:, 0]
    assert (len(path), path[-1]) == (39, 30)
    assert np.abs(np.diff([0, 0, *path, 30], 2)).max() == pytest.approx(0.1)


def test_cleaning_drops_tremor_a_pause_and_an_overshoot_but_not_a_push():
    heights = np.interp(np.arange(150), (0, 30, 90, 110, 120, 149), (0.1, 0.05, 0.05, -0.01, 0, 0))
    places = np.outer(heights, (0, 0, 1)) + np.outer(np.sin(np.arange(150) * 2), (0.001, 0, 0))
    poses, still = without_tremor(make_poses(places, np.eye(3))), np.zeros((150, 1))
    path = cleaned(poses, still, 0.0015, keeps_reversals=False)[0][:, :3, 3]
    assert len(path) < 45
    assert path[:, 2].min() == pytest.approx(0, abs=5e-4)
    assert (np.diff(path[:, 2]) < 0).all()
    push = cleaned(poses, still, 0.0015, keeps_reversals=True)[0][:, :3, 3]
    assert eased(push, push[0])[:, 2].min() == pytest.approx(-0.009, abs=0.001)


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
