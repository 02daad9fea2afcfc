import numpy as np
import pytest

from demoforge_core.geometry.poses import make_pose
from demoforge_core.streams.action import RATE_HZ
from demoforge_core.task import load_task
from demoforge_generate.algorithms.paths import subdivided
from demoforge_generate.datastream import Datastream
from demoforge_generate.demos.pool import SourcePool
from demoforge_generate.planning.rrt_connect import rrt_connect
from demoforge_generate.planning.transit import TransitPlanner
from demoforge_generate.run.environment import SimEnvironment
from demoforge_generate.run.recipe import GenerationRecipe
from demoforge_robot.ik.path import UnreachableError

LIMITS = np.array([[-3.0, 3.0]] * 2)


def around_a_wall(seed, half_length=1.0):
    def is_free(point):
        return bool(abs(point[0]) > 0.1 or abs(point[1]) > half_length)

    ends = np.array([[-1.0, 0], [1, 0]])
    return rrt_connect(*ends, LIMITS, is_free, np.random.default_rng(seed))


def test_the_planner_goes_round_a_wall_by_nearly_the_shortest_way():
    path = subdivided(around_a_wall(0), 0.001)
    assert np.allclose(path[[0, -1]], [[-1, 0], [1, 0]])
    assert not ((np.abs(path) < (0.09, 0.99)).all(axis=1)).any()
    shortest = 2 * np.hypot(0.9, 1) + 0.2
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).sum() < 1.1 * shortest


def test_a_plan_depends_on_its_seed_and_on_no_earlier_plan():
    first, other, again = map(around_a_wall, (1, 2, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_planner_gives_up_where_the_limits_leave_no_way():
    assert around_a_wall(0, half_length=3.1) is None


@pytest.fixture(scope="module")
def scene():
    recipe = GenerationRecipe.of(load_task("stack_in_bin"))
    env = SimEnvironment(recipe.task, recipe.scene, embodiment := recipe.embodiment())
    return env, Datastream([env], recipe.task, embodiment, SourcePool(recipe.task.subtasks))


@pytest.fixture
def stream(scene):
    scene[0].reset("narrow", 0, 0)
    return scene[1]


def joints_over(stream, name, height, aside=0.0):
    """With the hand pointing down, at that height above the floor."""
    pose = stream.object_poses()[name][0] @ make_pose((aside, 0, 0), np.diag([1, -1, -1]))
    pose[2, 3] = height
    return stream.joints_at("arm", pose, stream.last_joint_targets("arm")[0])


def nearer_than(world, distance_m, joints):
    return {" and ".join(pair) for pair, gap in world.gaps(joints).items() if gap < distance_m}


def go(env, joints, gripper):
    env.run({"arm": np.column_stack([joints, np.full(len(joints), gripper)])})


def test_the_collision_world_names_what_is_near_and_changes_nothing(stream):
    before, world = stream.scene_states(), stream.collision_world("arm", 0)
    assert not nearer_than(world, 0.015, stream.joint_positions("arm")[0])
    assert nearer_than(world, 0, joints_over(stream, "carton", 0.1)) >= {"carton and the hand"}
    low = joints_over(stream, "bin", 0.02)
    assert (nearer_than(world, 0, low), nearer_than(world, 0.015, low)) == (
        set(),
        {"bin and the hand"},
    )
    assert all(np.array_equal(before[key], now) for key, now in stream.scene_states().items())


def test_a_gripped_object_moves_with_the_hand_and_is_kept_clear_too(scene, stream):
    rng, grasp = np.random.default_rng(0), joints_over(stream, "green_cube", 0.04)
    over_carton = joints_over(stream, "carton", 0.27)
    empty = TransitPlanner(stream, "arm", 0, rrt_connect)
    assert not empty.world.held
    assert not nearer_than(empty.world, 0, over_carton)
    go(scene[0], empty.to(grasp, rng), 0)
    go(scene[0], np.tile(grasp, (30, 1)), 1)

    full = TransitPlanner(stream, "arm", 0, rrt_connect)
    assert full.world.held == ["green_cube"]
    assert nearer_than(full.world, 0, over_carton) == {"carton and green_cube"}
    with pytest.raises(UnreachableError, match="start with carton and green_cube in contact"):
        full.to(over_carton, rng)

    # The cube is still on the floor, so the hand must first draw back.
    rows = full.to(goal := joints_over(stream, "bin", 0.07), rng)
    hands = stream.eef_poses_at("arm", rows)[:, :3, 3]
    assert np.allclose(rows[-1], goal)
    assert np.ptp(hands[:3, :2], axis=0).max() < 1e-4 < np.ptp(hands[:3, 2])
    speeds = np.abs(np.diff(rows, axis=0, prepend=[grasp])).max(axis=1) * RATE_HZ
    assert max(speeds[0], speeds[-1]) < speeds.max() / 4 < speeds.max() <= 0.625 + 1e-9
    go(scene[0], rows, 1)
    cube, bin_ = (stream.object_poses()[name][0, :2, 3] for name in ("green_cube", "bin"))
    assert np.linalg.norm(cube - bin_) < 0.01


def test_a_planner_that_finds_nothing_or_cuts_a_corner_is_not_followed(stream):
    goal, rng = joints_over(stream, "bin", 0.05), np.random.default_rng(0)
    with pytest.raises(UnreachableError, match="found no path"):
        TransitPlanner(stream, "arm", 0, lambda *_: None).to(goal, rng)
    with pytest.raises(UnreachableError, match="into contact"):
        TransitPlanner(stream, "arm", 0, lambda start, end, *_: np.array([start, end])).to(
            goal, rng
        )
