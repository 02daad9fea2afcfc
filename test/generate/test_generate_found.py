"""Subtasks that are found from the takes, and what is generated from them."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import yaml

from demoforge_core.errors import DemoforgeError
from demoforge_core.task import load_task
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.motion import closing_rows, closures
from demoforge_generate.run.recipe import GenerationRecipe, choose_recipe
from demoforge_generate.run.task_trial import pool_of, with_subtasks
from demoforge_rollout.teleoperation import ScriptedRig
from generating import attempt, built_in_task, summary, write_yaml

BARE = {"subtasks": {}, "signals": {}}


def outline(task):
    subtasks = map(task.subtask, task.places())
    return [(each.object_ref, each.algo_params.attached_object) for each in subtasks]


def test_annotate_shows_them_and_writes_a_descriptor_to_edit(cli, stacks, tmp_path):
    copy, file = shutil.copytree(stacks.path, tmp_path / "copy"), tmp_path / "subtasks.yaml"
    task = ("--task", write_yaml(tmp_path / "task.yaml", built_in_task("stack") | BARE))
    shown = cli("dataset", "annotate", copy, *task, "--out", file).stdout
    assert "Bring red_cube to green_cube" in shown
    written = yaml.safe_load(file.read_text())
    grasp, place = written["subtasks"]["arm"]
    assert (grasp["object_ref"], grasp["subtask_term_signal"]) == ("red_cube", "red_cube_grasped")
    assert place["algo_params"] == {"attached_object": "red_cube"}
    assert cli("dataset", "annotate", copy, *task, "--out", file).exit_code == 1

    grasp["num_fixed_steps"] = 30
    edited = ("--descriptor", write_yaml(file, written))
    made = []
    for name, options in (("found", task), ("edited", task + edited)):
        assert summary(cli, copy, tmp_path / name, *options, "--episodes", 1)["attempts"] == 1
        made += DatasetReader(tmp_path / name).metadata().takes
    assert made[1].duration_s - made[0].duration_s == pytest.approx(1, abs=0.04)
    stats = json.loads(cli("dataset", "stats", tmp_path / "found", "--json").stdout)
    assert stats["generation"]["first_try_rate"] == 1

    grasp["subtask_term_signal"] = "mine"
    result = cli("dataset", "annotate", copy, *task, "--descriptor", write_yaml(file, written))
    assert "Found in the take: red_cube_grasped, red_cube_placed." in result.stdout


def test_a_miss_and_a_drop_are_cut_out(stacks, tmp_path):
    task = built_in_task("stack") | BARE
    over, grasp, *_ = script = task["operator"]["arm"]
    miss = [grasp | {"offset": [0, 0, 0.05]}, {"gripper": 0}]
    drop = [grasp, {"offset": [0, 0, 0.04], "gripper": 0, "pause_s": 0.5}, over]
    script[1:1] = miss + drop
    recipe = replace(choose_recipe(stacks), task=load_task(write_yaml(tmp_path / "t.yaml", task)))
    take = ScriptedRig(recipe.task, scene=recipe.scene).attempt("narrow", 0, 0)
    found = with_subtasks(recipe, [take])
    assert outline(found.task) == [("red_cube", None), ("green_cube", "red_cube")]
    (source,) = pool_of(found, [take])
    _, dropped, kept = closing_rows(source.demo.grippers["arm"][:, 0])
    assert dropped + 30 < source.bounds["arm"][0][0] < kept
    outcome = attempt(found, [take])
    assert not outcome.attempt.failure
    assert closures(outcome.take.arms["arm"].gripper.command) == 1


def test_takes_in_which_no_hand_comes_to_an_object_are_refused(stacks):
    recipe, take = choose_recipe(stacks), stacks.read(stacks.take_names()[0])
    far = {
        n: replace(s, values=s.values[[0] * len(s)] + np.eye(7)[0]) for n, s in take.objects.items()
    }
    with pytest.raises(DemoforgeError, match="stack has no `subtasks`, and none can be found"):
        attempt(recipe, [replace(take, objects=far)], **BARE)


def test_a_push_is_aimed_at_its_goal(stacks, tmp_path):
    task = built_in_task("stack") | BARE
    aside, behind = {"centre": [0.6, 0.3]}, {"object": "red_cube", "yaw": 0}
    task["layouts"] = {
        "narrow": {"red_cube": {"centre": [0.45, 0]}, "green_cube": aside},
        "wide": {"red_cube": {"centre": [0.4, 0.04]}, "green_cube": aside},
    }
    goal = {"test": "at", "object": "red_cube", "position": [0.56, 0, 0.02], "distance": 0.03}
    task["success"] = [goal]
    task["operator"]["arm"] = [
        behind | {"offset": [-0.06, 0, 0.08], "gripper": 1},
        behind | {"offset": [-0.06, 0, -0.005]},
        {"position": [0.53, 0, 0.015], "speed": 0.08},
        {"offset": [-0.02, 0, 0.08]},
    ]
    recipe = replace(choose_recipe(stacks), task=load_task(write_yaml(tmp_path / "t.yaml", task)))
    take = ScriptedRig(recipe.task, scene=recipe.scene).attempt("narrow", 0, 0)
    assert outline(with_subtasks(recipe, [take]).task) == [("red_cube", None)]
    assert not attempt(recipe, [take]).attempt.failure


OUTLINES = {
    "threading": [("needle", None), ("tripod", "needle")],
    "coffee": [("pod", None), ("machine", "pod"), ("machine/lid", None)],
    "mug_cleanup": [
        ("cabinet/drawer", None),
        ("mug", None),
        ("cabinet/drawer", "mug"),
        ("cabinet/drawer", None),
    ],
    "sort": [("{item}", None), ("{colour}_bowl", "{item}")],
    "tray_lift": [("tray", None)] * 4,
    "handover": [
        *(("baton", None), ("", "baton"), ("baton", None)),
        *(("baton", None), ("mat", "baton")),
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", OUTLINES)
def test_one_imperfect_source_serves_the_wide_layout(name):
    recipe = GenerationRecipe.of(load_task(name).model_copy(update=BARE))
    rig = ScriptedRig(recipe.task, scene=recipe.scene, imperfect=len(recipe.task.robot.arms) == 1)
    takes = (rig.attempt("narrow", 0, number) for number in range(5))
    take = next(take for take in takes if take.meta.task_success_at_stop)
    recipe = with_subtasks(recipe, [take])
    assert outline(recipe.task) == OUTLINES[name]
    outcomes = [attempt(recipe, [take], number) for number in range(4 if name == "sort" else 1)]
    assert not any(outcome.attempt.failure for outcome in outcomes)
    if name == "sort":
        assert len({outcome.take.meta.variables["item"] for outcome in outcomes}) > 1
        for meta in (outcome.take.meta for outcome in outcomes):
            assert meta.instruction == "Put the {item} in the {colour} bowl".format(
                **meta.variables
            )
