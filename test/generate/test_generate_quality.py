"""Generated takes are smooth and clean, and a layout is not given up at once."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from demoforge_generate.algorithms import MimicGen
from demoforge_generate.annotate.boundaries import find_spans
from demoforge_generate.demos.pool import SourcePool
from demoforge_generate.run.attempt import AttemptRunner
from demoforge_generate.run.idle_keys import idle_keys
from demoforge_generate.run.recipe import choose_recipe
from demoforge_generate.run.task_trial import pool_of
from generating import attempt, built_in_task, write_yaml

NOW = datetime.now().astimezone()


@pytest.fixture(scope="module")
def recipe(stacks):
    return choose_recipe(stacks)


@pytest.fixture(scope="module")
def takes(stacks):
    return [stacks.read(stacks.take_names()[0])]


def test_commands_have_no_seams_and_bridges_keep_their_speed(generated):
    for take in map(generated.read, generated.take_names()):
        path = take.arms["arm"].target.values[:, :3]
        assert np.linalg.norm(np.diff(path, 2, axis=0), axis=1).max() * 30**2 < 0.9
        speeds = np.linalg.norm(np.diff(path, axis=0), axis=1) * 30
        assert speeds[take.channels["transit"].values[1:, 0] > 0].max() < 0.16


def test_a_held_object_lands_where_the_sources_did_to_a_millimetre(recipe, takes):
    subtasks = [dict(each) | {"action_noise": 0} for each in recipe.task.subtasks["arm"]]
    take = attempt(recipe, takes, subtasks={"arm": subtasks}).take
    ours, theirs = (
        np.linalg.norm(
            t.objects["red_cube"].values[-1, :2] - t.objects["green_cube"].values[-1, :2]
        )
        for t in (take, takes[0])
    )
    assert ours == pytest.approx(theirs, abs=0.001)


def pressing(depth_m):
    """An algorithm that stacks, and then presses its closed fingers on the floor."""

    class Pressing(MimicGen):
        def plan(self, stream, env_id, rng):
            for stretch in super().plan(stream, env_id, rng):
                yield stretch
            start, hand = stream.last_joint_targets("arm")[0], stream.eef_poses("arm")[0]
            down = np.tile(hand, (120, 1, 1))
            down[:, 0, 3] -= np.interp(range(120), (0, 30), (0, 0.12))
            down[:, 2, 3] = np.interp(range(120), (30, 90, 120), (hand[2, 3], -depth_m, 0.05))
            joints = stream.joints_along("arm", down, start)
            yield {"arm": replace(stretch["arm"], actions=np.pad(joints, ((0, 0), (0, 1))))}

    return Pressing


@pytest.mark.parametrize("require_clean", [True, False])
def test_a_success_that_strikes_the_floor_is_not_kept(recipe, takes, require_clean):
    changes = {"require_clean": require_clean, "max_tries": 1}
    policy = recipe.task.generation_policy.model_copy(update=changes)
    recipe = replace(recipe, task=recipe.task.model_copy(update={"generation_policy": policy}))
    runner = AttemptRunner(recipe, pool_of(recipe, takes))
    runner._algorithm = pressing(0.03)
    outcome = runner.attempt("narrow", 0, 0, NOW)
    assert outcome.take.meta.task_success_at_stop is not require_clean
    if require_clean:
        assert outcome.attempt.failure.reason == "the hand struck the floor with over 80 N"


def test_an_object_may_move_only_as_far_as_in_the_source(recipe, takes):
    pool = pool_of(recipe, takes)
    runner, demo = AttemptRunner(recipe, pool), next(iter(pool)).demo
    take = runner.attempt("narrow", 0, 0, NOW).take
    assert runner._judge.blemish(take, [demo]) is None
    take.objects["green_cube"].values[100:, 0] += 0.01
    assert runner._judge.blemish(take, [demo]) == (100, "green_cube was disturbed")
    nudged = demo.object_poses["green_cube"].copy()
    nudged[100:, 1, 3] += 0.008
    clumsy = replace(demo, object_poses={**demo.object_poses, "green_cube": nudged})
    assert runner._judge.blemish(take, [clumsy]) is None


def test_a_layout_is_tried_from_up_to_three_sources_and_counts_once(recipe, takes):
    made = next(iter(pool_of(recipe, takes))).demo
    spans = find_spans(recipe.task, made)
    limp = replace(made, grippers={"arm": 0 * made.grippers["arm"]})

    def tried(bad, good):
        pool = SourcePool(recipe.task.subtasks)
        for number in range(bad):
            pool.add(replace(limp, name=f"bad{number}"), spans)
        for number in range(good):
            pool.add(replace(made, name=f"good{number}"), spans)
        runner = AttemptRunner(recipe, pool)
        return [runner.attempt("narrow", 0, number, NOW).attempt for number in range(1 + 3 * good)]

    (lost,) = tried(bad=4, good=0)
    assert (lost.tries, lost.failure.reason) == (3, "red_cube is not in the hand")
    saved = tried(bad=2, good=1)
    assert {(each.failure, each.sources["arm"][0]) for each in saved} == {(None, "good0")}
    assert 1 < max(each.tries for each in saved) <= 3


def test_a_key_that_can_do_nothing_is_named(stacks, recipe, tmp_path):
    subtasks = built_in_task("stack")["subtasks"]
    subtasks["arm"][1]["selection_strategy_kwargs"] = {"nn_k": 1}
    file = write_yaml(tmp_path / "mine.yaml", {"subtasks": subtasks})
    assert not idle_keys(recipe)
    assert idle_keys(choose_recipe(stacks, descriptor=file)) == [
        "subtasks.arm[1].selection_strategy_kwargs does nothing with the strategy `random`"
    ]
