"""Annotating, and generating from other recorders' takes and for other arms."""

import json
import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml

from demoforge_core.config.installed_files import find_config
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import make_pose, rotation_from_rpy
from demoforge_core.task import load_task
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.motion import closing_rows, closures
from demoforge_generate.annotate.boundaries import find_spans
from demoforge_generate.demos.pool import SourcePool
from demoforge_generate.demos.reader import DemonstrationReader
from demoforge_generate.demos.source_map import SourceMap
from demoforge_generate.run.attempt import AttemptRunner
from demoforge_generate.run.recipe import GenerationRecipe, choose_recipe
from demoforge_rollout.teleoperation import ScriptedRig
from generating import stack_task, summary, write_yaml
from rig_takes import write_rig_take

NAMES = {
    "arms": {"franka": "arm"},
    "objects": {"cube_2": "red_cube", "cube_1": "green_cube"},
    "signals": {"grasp_1": "grasp"},
    "end_signal": "stack_1",
}
TWO_WIDE = ("--episodes", 2, "--max-attempts", 2, "--layout", "wide")


@pytest.fixture(scope="module")
def recipe(stacks):
    return choose_recipe(stacks)


@pytest.fixture(scope="module")
def source(stacks):
    return stacks.read(stacks.take_names()[0])


@pytest.fixture
def copy(stacks, tmp_path):
    return DatasetReader(shutil.copytree(stacks.path, tmp_path / "copy"))


def generate_from(recipe, take):
    """The take's spans, and a successful take that was made from it."""
    demo, pool = (
        DemonstrationReader(recipe).demonstration(take, "only"),
        SourcePool(recipe.task.subtasks),
    )
    pool.add(demo, spans := find_spans(recipe.task, demo))
    outcome = AttemptRunner(recipe, pool).attempt("wide", 0, 0, datetime.now().astimezone())
    assert outcome.attempt.failure is None
    return spans["arm"], outcome.take


def test_annotate_ends_the_grasp_where_the_cube_is_lifted(cli, copy):
    told = json.loads(cli("dataset", "annotate", copy.path, "--json").stdout)
    assert ([take["name"] for take in told["takes"]], told["unfit"]) == (copy.take_names(), {})
    for take in map(copy.read, copy.take_names()):
        cube, (grasp, rest) = take.objects["red_cube"], take.meta.subtasks["arm"]
        assert 0 <= grasp.end_s - cube.t[np.argmax(cube.values[:, 2] > 0.06)] + 0.008 < 0.042
        assert (grasp.signal, rest.start_s) == ("grasp", grasp.end_s)
    assert cli("dataset", "mark", copy.path, "--undo").exit_code == 0
    assert not copy.meta(copy.take_names()[0]).subtasks


def test_times_by_hand_serve_a_subtask_that_has_no_signal(cli, copy, recipe, source, tmp_path):
    subtasks = stack_task()["subtasks"]
    subtasks["arm"][0]["subtask_term_signal"] = "mine"
    mine = ("--descriptor", write_yaml(tmp_path / "mine.yaml", {"subtasks": subtasks}))
    grasp, _ = find_spans(recipe.task, DemonstrationReader(recipe).demonstration(source, ""))["arm"]
    at = ("--at", f"arm={grasp.end_s + 0.1}")
    assert cli("dataset", "annotate", copy.path, *mine, *at).exit_code == 2
    assert cli("dataset", "annotate", copy.path, *mine, *at, "--take", 1).exit_code == 0
    result = cli("dataset", "annotate", copy.path, *mine)
    assert result.exit_code == 1
    assert f"{copy.take_names()[1]} does not fit: the task has no signal 'mine'" in result.stdout
    ended_s = copy.meta(copy.take_names()[0]).subtasks["arm"][0].end_s
    assert ended_s == pytest.approx(grasp.end_s + 0.1, abs=1e-3)

    assert cli("dataset", "mark", copy.path, "--take", 2, "--reject").exit_code == 0
    told = summary(cli, copy.path, tmp_path / "out", *mine, "--episodes", 1)
    assert list(told["sources"]) == copy.take_names()[:1]
    assert cli("dataset", "annotate", tmp_path / "out").exit_code == 0


def test_a_missed_first_grasp_is_not_repeated(recipe, tmp_path):
    task = stack_task()
    over, grasp, *_ = script = task["operator"]["arm"]
    miss = grasp | {"offset": [0, 0, 0.03]}
    script[1:1] = [miss, {"offset": [0, 0, 0.03], "gripper": 0}, over]
    clumsy = load_task(write_yaml(tmp_path / "clumsy.yaml", task))
    take = ScriptedRig(clumsy, scene=recipe.scene).attempt("narrow", 0, 0)
    gripper = take.arms["arm"].gripper
    missed_s, caught_s = gripper.t[closing_rows(gripper.command)]
    (first, _), made = generate_from(recipe, take)
    assert missed_s < first.start_s < caught_s < first.end_s
    assert closures(made.arms["arm"].gripper.command) == 1


def test_a_joint_mode_take_needs_no_target_poses_and_no_tool_poses(recipe, source):
    whole = DemonstrationReader(recipe).demonstration(source, "")
    for missing in ({"target": None}, {"target": None, "tcp": None, "control": None}):
        take = replace(source, arms={"arm": replace(source.arms["arm"], **missing)})
        demo = DemonstrationReader(recipe).demonstration(take, "")
        assert np.allclose(demo.eef_poses["arm"], whole.eef_poses["arm"], atol=1e-4)
        assert np.array_equal(demo.target_poses["arm"], whole.target_poses["arm"])
    generate_from(recipe, take)


def test_a_source_keeps_its_place_in_the_world_when_the_robot_is_moved(recipe, source):
    arm = recipe.task.robot.arms["arm"].model_copy(update={"base_position": (0.1, 0, 0)})
    robot = recipe.task.robot.model_copy(update={"arms": {"arm": arm}})
    moved = replace(recipe, task=recipe.task.model_copy(update={"robot": robot}))
    first, second = (
        DemonstrationReader(each).demonstration(source, "") for each in (recipe, moved)
    )
    assert np.allclose(first.target_poses["arm"], second.target_poses["arm"])


def test_the_reference_rigs_simulated_takes_are_sources_in_place(cli, tmp_path):
    take = ScriptedRig(load_task("carrot_in_pot"), "reference").attempt("narrow", 0, 0)
    write_rig_take(tmp_path / "rig" / take.meta.take_name, take, video=False, stale_layout=True)
    assert summary(cli, tmp_path / "rig", tmp_path / "out", *TWO_WIDE)["successes"] == 2


def test_the_nut_goes_onto_the_peg_in_the_wide_layout():
    recipe = GenerationRecipe.of(load_task("square"))
    generate_from(recipe, ScriptedRig(recipe.task, scene=recipe.scene).attempt("narrow", 0, 0))


def test_a_seven_joint_arm_repeats_a_six_joint_arms_takes(cli, stacks, tmp_path):
    robot = yaml.safe_load(find_config("robot", "ur5e").read_text())
    robot["name"], arm = "seven", robot["arms"]["arm"]
    arm.update(
        model={"path": str(Path(__file__).parents[1] / "support/seven_joints.xml")}, max_speed=0.4
    )
    arm.update(joints=[f"j{n}" for n in range(1, 8)], home=[0, 0.3, 0, 1.5, 0, 1.34, 0])
    arm.update(flange_site="flange", ik_weights=None, base_position=[0.05, -0.1, 0], base_yaw=0.3)
    del arm["calibration_pose"]
    out, file = DatasetReader(tmp_path / "out"), write_yaml(tmp_path / "seven.yaml", robot)
    assert summary(cli, stacks.path, out.path, "--robot", file, *TWO_WIDE)["successes"] == 2
    for take in map(out.read, out.take_names()):
        targets = take.arms["arm"].command.position
        assert (take.meta.robot, targets.shape[1]) == ("seven", 7)
        assert np.abs(np.diff(targets, axis=0)).max() * 30 <= 0.4 + 1e-9
    assert cli("dataset", "validate", out.path).exit_code == 0


def test_the_isaac_lab_export_is_annotated_and_a_source_for_another_arm(cli, generated, tmp_path):
    file = tmp_path / "export.hdf5"
    command = ("dataset", "convert", generated.path, "--take", "1-2", "--to", "isaaclab")
    assert cli(*command, "--out", file).exit_code == 0
    take = generated.read(generated.take_names()[0])
    with h5py.File(file) as opened:
        demo = opened["data/demo_0"]
        info, actions = demo["obs/datagen_info"], demo["actions"][:]
        hand, target = (info[f"{name}/arm"][:] for name in ("eef_pose", "target_eef_pose"))
        assert (hand.shape, hand.dtype) == ((len(actions), 4, 4), np.float32)
        assert np.allclose((target - hand)[:, :3, 3], actions[:, :3], atol=1e-6)
        cube = info["object_pose/red_cube"][:, :3, 3]
        assert np.allclose(cube, take.objects["red_cube"].values[:, :3], atol=1e-6)
        (signal,) = info["subtask_term_signals"].values()
        assert (signal.name.split("/")[-1], signal.dtype) == ("grasp", bool)
        # Isaac Lab ends a subtask with the first row at which its signal is on.
        assert np.array_equal(signal[:-1], take.channels["subtask"].values[1:, 0])
    options = ("--task", "stack", "--robot", "ur5e", *TWO_WIDE)
    assert summary(cli, file, tmp_path / "out", *options)["successes"] == 2


@pytest.fixture(scope="module")
def isaac(tmp_path_factory, recipe, source):
    """A take as Isaac Lab's Franka task stores one: 20 Hz, and going on to a third cube."""
    demo = DemonstrationReader(recipe).demonstration(source, "")
    rows = np.minimum(np.arange(0, len(demo) + 60, 1.5).astype(int), len(demo) - 1)
    hand, red = demo.eef_poses["arm"][rows], demo.object_poses["red_cube"][rows]
    hand[-20:, 2, 3] -= np.linspace(0, 0.2, 20)
    closed = demo.grippers["arm"][rows, 0] > 0.5
    actions = np.zeros((len(rows), 7))
    actions[:, 2], actions[:, 6] = 0.05, np.where(closed, -1, 1)
    arrays = {
        "eef_pose/franka": hand,
        "object_pose/cube_1": demo.object_poses["green_cube"][rows],
        "object_pose/cube_2": red,
        "object_pose/cube_3": np.tile(np.eye(4), (len(rows), 1, 1)),
        "subtask_term_signals/grasp_1": closed,
        "subtask_term_signals/stack_1": ~closed & (red[:, 2, 3] > 0.05),
    }
    path = tmp_path_factory.mktemp("isaac") / "annotated.hdf5"
    with h5py.File(path, "w") as file:
        file["data/demo_0/actions"] = actions
        for name, values in arrays.items():
            file[f"data/demo_0/obs/datagen_info/{name}"] = values
        file["data"].attrs["env_args"] = '{"env_name": "Isaac-Stack-Cube", "type": 2}'
    return path


@pytest.fixture(scope="module")
def imported(cli, isaac):
    assert cli("dataset", "import", isaac, "--out", isaac.with_name("imported")).exit_code == 0
    return DatasetReader(isaac.with_name("imported"))


def test_isaac_labs_annotated_file_is_a_source_in_place_or_imported(cli, isaac, imported, tmp_path):
    options = ("--task", "stack", "--source-map", write_yaml(tmp_path / "map.yaml", NAMES))
    made = []
    for origin in (isaac, imported.path):
        out = DatasetReader(tmp_path / origin.stem)
        summary(cli, origin, out.path, *options, "--episodes", 1, "--max-attempts", 1)
        made.append(out.read(out.take_names()[0]).sim.state.qpos)
    assert np.allclose(*made, atol=1e-4)


def test_an_embodiment_gives_a_sources_targets_and_its_grasp_frame(recipe, imported, tmp_path):
    content = {"type": "delta_pose_ik_single_arm", "eef_name": "franka", "eef_yaw": 0.5}
    embodiment = write_yaml(tmp_path / "franka.yaml", content | {"eef_offset": [0, 0, 0.1]})
    take = imported.read(imported.take_names()[0])
    plain, shifted = (
        DemonstrationReader(recipe, SourceMap(**NAMES, **more)).demonstration(take, "")
        for more in ({}, {"embodiment": embodiment, "follow": "targets"})
    )
    hand = plain.eef_poses["arm"] @ make_pose((0, 0, 0.1), rotation_from_rpy(yaw=0.5))
    assert np.allclose(shifted.eef_poses["arm"], hand)
    assert np.allclose((shifted.target_poses["arm"] - hand)[::3, :3, 3], (0, 0, 0.05))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"arms": {}}, "needs the arm arm, and the take has franka"),
        ({"objects": {"cube_2": "red_cube"}}, "needs the object green_cube"),
        ({"objects": {"cube_9": "red_cube"}}, "no object 'cube_9'"),
        ({"objects": {"cube_2": "red"}}, "objects.cube_2: the task has no object 'red'"),
        ({"objects": dict.fromkeys(["cube_1", "cube_2"], "red_cube")}, "is red_cube too"),
        ({"signals": {"grasp_1": "grab"}}, "the task has no signal 'grab'"),
        ({"end_signal": "stack_9"}, "no signal 'stack_9'"),
        ({"follow": "targets"}, "Name the `embodiment`"),
    ],
)
def test_a_source_map_that_does_not_fit_is_refused_by_name(recipe, imported, change, message):
    with pytest.raises(DemoforgeError, match=message):
        DemonstrationReader(recipe, SourceMap(**NAMES | change)).demonstration(
            imported.read(imported.take_names()[0]), ""
        )
