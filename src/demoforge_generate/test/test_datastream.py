import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import unflatten
from demoforge_core.task import load_task
from demoforge_generate.annotate.boundaries import find_spans
from demoforge_generate.datastream import Datastream
from demoforge_generate.demos.pool import SourcePool
from demoforge_generate.embodiments import load_embodiment
from demoforge_generate.run.environment import SimEnvironment
from demoforge_generate.run.recipe import GenerationRecipe


@pytest.fixture(scope="module")
def parts(task):
    """Three environments that differ in their layout and in where the arm is."""
    recipe = GenerationRecipe.of(task)
    embodiment = recipe.embodiment()
    envs = [SimEnvironment(task, recipe.scene, embodiment) for _ in range(3)]
    for number, env in enumerate(envs):
        env.reset("wide", 0, number)
        env.run({"arm": np.tile(env.last_action("arm") + 0.02 * number, (3, 1))})
    pool = SourcePool(task.subtasks)
    return {"envs": envs, "task": task, "embodiment": embodiment, "source_pool": pool}


def reads(stream, ids):
    arm = (stream.eef_poses, stream.joint_positions, stream.root_poses)
    tables = stream.object_poses(ids) | stream.signals(ids) | stream.scene_states(ids)
    return [*(read("arm", ids) for read in arm), stream.last_actions(ids), *tables.values()]


def test_every_read_has_a_row_for_each_environment_asked_for(parts):
    stream = Datastream(**parts)
    for every, some in zip(reads(stream, None), reads(stream, [2, 0]), strict=True):
        assert len(every) == 3
        assert np.allclose(every[[2, 0]], some)
    assert len(np.unique(stream.joint_positions("arm"), axis=0)) == 3


def test_poses_are_those_of_the_simulation_in_the_world_frame(parts):
    stream, arm = Datastream(**parts), parts["task"].robot.arms["arm"]
    for number, env in enumerate(parts["envs"]):
        cube = unflatten(env.world().poses["red_cube"])
        assert np.allclose(stream.object_poses()["red_cube"][number], cube)
        hand = env.simulation.arms["arm"].world_T_tool() @ arm.grasp_pose()
        assert np.allclose(stream.eef_poses("arm")[number], hand)


def test_nothing_that_it_returns_can_change_the_world(parts):
    stream = Datastream(**parts)
    before = [values.copy() for values in reads(stream, None)]
    for values in reads(stream, None):
        values[...] = 7
    assert all(map(np.array_equal, before, reads(stream, None)))


def test_it_converts_actions_both_ways(parts):
    stream = Datastream(**parts)
    actions = stream.last_actions([2]) + 0.01
    assert np.allclose(stream.to_actions(stream.to_waypoints(actions), 2), actions)


def test_it_can_load_a_pool_of_its_own(parts, task, lift):
    demo = lift(np.repeat([0.02, 0.1], 30))
    loading = {"source_pool": None, "load_sources": lambda p: p.add(demo, find_spans(task, demo))}
    assert len(Datastream(**parts | loading).source_pool) == 1


def test_parts_that_do_not_belong_together_are_refused(parts, task):
    renamed = task.model_copy(update={"subtasks": {"franka": task.subtasks["arm"]}})
    square = load_task("square")
    for change, message in [
        ({"task": renamed}, "subtasks for franka, but the robot's arms are arm"),
        ({"task": task.model_copy(update={"subtasks": {}})}, "has no `subtasks`"),
        ({"task": square}, "not all of the task square"),
        ({"envs": []}, "not all of the task stack"),
        ({"embodiment": load_embodiment("ur5e")}, "not that of the task's ur7e"),
        ({"source_pool": None}, "exactly one"),
        ({"load_sources": print}, "exactly one"),
        ({"source_pool": SourcePool(square.subtasks)}, "other subtasks"),
        ({"uses_start_signals": True}, "other signals"),
    ]:
        with pytest.raises(DemoforgeError, match=message):
            Datastream(**parts | change)
