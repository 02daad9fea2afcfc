import numpy as np
import pytest

from demoforge_core.geometry.pose_arrays import turns_about_z
from demoforge_core.geometry.poses import make_pose, rotation_from_rpy
from demoforge_core.task.subtasks import Subtask
from demoforge_generate.algorithms.source_selection import StartPoses, select


def pose(x, yaw=0.0):
    return make_pose((x, 0, 0), rotation_from_rpy(yaw=yaw))


def chosen(strategy, symmetry=1, **nearness):
    """The object is now at 0.5, with the hand 0.1 beyond it."""
    objects = np.array([pose(0.45), pose(0.5, np.pi / 2), pose(0.1), pose(0.3)])
    hands = objects @ np.array([pose(0.4), pose(-0.2), pose(0.1), pose(0.15)])
    now = StartPoses(pose(0.6), pose(0.5) @ turns_about_z(symmetry), hands, objects)
    subtask = Subtask(
        object_ref="cube", selection_strategy=strategy, selection_strategy_kwargs=nearness
    )
    rng = np.random.default_rng(0)
    return {select(subtask, now, rng) for _ in range(60)}


def test_random_draws_from_every_source():
    assert chosen("random", nn_k=1) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("options", "sources"),
    [
        ({"nn_k": 1}, {0}),
        ({"nn_k": 2}, {0, 3}),
        ({"nn_k": 9}, {0, 1, 2, 3}),
        ({"nn_k": 1, "rot_weight": 0}, {1}),
        ({"nn_k": 1, "pos_weight": 100}, {1}),
        ({"nn_k": 1, "symmetry": 4}, {1}),
    ],
)
def test_nearest_object_draws_from_those_whose_object_lay_most_alike(options, sources):
    assert chosen("nearest_neighbor_object", **options) == sources


def test_nearest_robot_draws_from_those_that_would_begin_nearest_the_hand():
    assert chosen("nearest_neighbor_robot_distance", nn_k=1) == {2}
    assert chosen("nearest_neighbor_robot_distance", nn_k=2) == {2, 3}
