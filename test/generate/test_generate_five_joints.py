"""Scripts and generation on arms with five joints and one moving jaw."""

import os
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from demoforge_core.geometry.poses import invert, make_pose, unflatten
from demoforge_core.task import load_task
from demoforge_generate.algorithms.clearance import riders_of
from demoforge_generate.algorithms.wrist import turn_shortfall
from demoforge_generate.run.recipe import GenerationRecipe
from demoforge_robot.ik.path import UnreachableError
from demoforge_rollout.teleoperation import ScriptedRig
from demoforge_sim.scene.assembly import build_scene
from generating import attempt, write_yaml

ROBOT = str(Path(__file__).parents[1] / "support/five_joints.yaml")
needs_so101 = pytest.mark.skipif(
    "MENAGERIE_ROOT" not in os.environ, reason="MENAGERIE_ROOT does not give the SO-101's model"
)


def source_and_recipe(task):
    scene = build_scene(task)
    rig = ScriptedRig(task, scene=scene, imperfect=True)
    take = rig.attempt("narrow", 0, 1)
    assert rig.failure is None
    return take, GenerationRecipe(task, scene)


def test_only_the_turn_at_work_counts_and_a_hopeless_one_is_refused():
    command, wanted = np.repeat([0.0, 1.0], 20), np.tile(np.eye(4), (40, 1, 1))

    def leaning(rows, angle):
        reached = wanted.copy()
        reached[rows] = unflatten(np.array([0, 0, 0, np.sin(angle / 2), 0, 0, np.cos(angle / 2)]))
        return turn_shortfall(wanted, reached, command)

    assert leaning(slice(10), 1.0) == leaning(slice(None), 0.1) == 0
    assert 0 < leaning(22, 0.2) < leaning(22, 0.4)
    with pytest.raises(UnreachableError, match="too few joints"):
        leaning(22, 1.0)


def test_what_lies_in_a_drawer_rides_with_it():
    boxes = dict.fromkeys(("chest", "chest/drawer", "in", "out"), np.outer([-1, 1], [0.05] * 3))
    poses = {name: make_pose((0.3, 0.1 if name == "out" else 0, 0)) for name in boxes}
    assert riders_of("chest/drawer", poses, boxes) == ["in"]
    assert riders_of("chest", poses, boxes) == []


@pytest.mark.slow
def test_our_own_arm_stacks_from_a_script_and_in_new_layouts():
    take, recipe = source_and_recipe(load_task("so101_stack", ROBOT))
    for number in range(4):
        made = attempt(recipe, [take], number).attempt
        assert (made.failure, made.tries) == (None, 1)


@pytest.mark.slow
def test_the_fixed_jaw_passes_beside_a_block_that_is_wider_than_it_is_from_the_tool(tmp_path):
    block = {"mass": 0.02, "symmetry": 4, "parts": [{"shape": "box", "size": [0.023, 0.023, 0.01]}]}
    place = {"centre": [0.22, 0], "spread": [0.03, 0.08], "yaw_spread": 3.14}
    at = {"object": "block", "yaw": 0, "symmetry": 4}
    steps = [at | {"offset": [0, 0, 0.05]}, at | {"offset": [0, 0, -0.003], "gripper": 1}]
    task = {
        "name": "lift",
        "instruction": "Lift the block",
        "robot": ROBOT,
        "objects": {"block": block},
        "layouts": {"narrow": {"block": place}, "wide": {"block": place}},
        "success": [{"test": "lifted", "object": "block", "height": 0.04}],
        "operator": {"arm": [*steps, {"offset": [0, 0, 0.05]}]},
    }
    take, recipe = source_and_recipe(load_task(write_yaml(tmp_path / "lift.yaml", task)))
    for number in range(3):
        made = attempt(recipe, [take], number).attempt
        assert (made.failure, made.tries) == (None, 1)


@needs_so101
@pytest.mark.slow
@pytest.mark.parametrize("name", ["so101_stack", "so101_drawer"])
def test_the_so101_does_its_tasks_in_the_wide_layout(name):
    take, recipe = source_and_recipe(load_task(name))
    assert [attempt(recipe, [take], number).attempt.failure for number in range(2)] == [None] * 2


@pytest.mark.parametrize("name", ["so101_stack", "so101_drawer"])
def test_a_square_front_image_shows_the_whole_wide_layout(name):
    task = load_task(name)
    camera = task.cameras["front"]
    half_view = np.tan(np.radians(camera.fovy_deg) / 2)
    for place, signs in product(task.layouts["wide"].values(), product((-1, 1), repeat=2)):
        corner = place.centre + np.multiply(signs, np.add(place.spread, 0.01))
        across, up, back = invert(camera.pose())[:3] @ (*corner, 0.015, 1)
        assert max(abs(across), abs(up)) < -back * half_view


def test_the_cubes_lie_anywhere_in_12_by_24_cm_at_any_yaw():
    task = load_task("so101_stack")
    assert [2 * each.parts[0].size[0] for each in task.objects.values()] == [0.025, 0.03]
    for place in task.layouts["wide"].values():
        assert (*place.spread, place.yaw_spread) == pytest.approx((0.06, 0.12, np.pi), abs=1e-4)
