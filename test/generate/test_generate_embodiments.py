"""Generating from files that Isaac Lab wrote, as an embodiment describes them."""

import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import invert, make_pose, rotation_from_rpy
from demoforge_core.robot.description import load_robot
from demoforge_core.task import load_task
from demoforge_data.dataset.reader import DatasetReader
from demoforge_formats.base import ReadOptions
from demoforge_formats.registry import open_source
from demoforge_generate.demos.reader import DemonstrationReader
from demoforge_generate.demos.source_map import SourceMap
from demoforge_generate.run.recipe import GenerationRecipe, choose_recipe
from demoforge_rollout.teleoperation import ScriptedRig
from generating import summary, write_yaml
from hdf5_files import with_states, write_demos, wxyz

ARMS = ("left", "right")
BASE = make_pose((0.2, -0.1, 0.94), rotation_from_rpy(yaw=1.5))
HANDS = {"left": [0, 1, 4], "right": [2, 3, 5]}
OPEN, CLOSED = np.array([0, -1.57, 0.5]), np.array([-1.5, -1.74, 1.2])
ONE = ("--episodes", 1, "--max-attempts", 2, "--workers", 1)


def bimanual(**changes):
    eefs = {
        arm: {
            "pose_obs_keys": {"pos": f"{arm}_eef_pos", "quat": f"{arm}_eef_quat"},
            "gripper_action_indices": HANDS[arm],
        }
        for arm in ARMS
    }
    layout = {"left_pose_slice": [0, 7], "right_pose_slice": [7, 14], "hand_joints_slice": [14, 20]}
    layout["passthrough_channels"] = {"torso": [20, 21]}
    content = {"type": "absolute_pose_whole_body_bimanual", "eefs": eefs, "action_layout": layout}
    return content | changes


@pytest.fixture(scope="module")
def recipe():
    return GenerationRecipe.of(load_task("tray_lift"))


@pytest.fixture(scope="module")
def lift(recipe):
    take = ScriptedRig(recipe.task, scene=recipe.scene).attempt("narrow", 0, 0)
    return DemonstrationReader(recipe).demonstration(take, "")


@pytest.fixture
def humanoid(lift):
    """The lift as a humanoid's arrays. Its left hand closes less far than its right."""
    hands, rows = np.zeros((len(lift), 6)), len(lift)
    arrays = {}
    for arm, reach in zip(ARMS, (0.8, 1), strict=True):
        hands[:, HANDS[arm]] = OPEN + reach * lift.grippers[arm] * (CLOSED - OPEN)
        flat = wxyz(lift.eef_poses[arm])
        arrays |= {f"obs/{arm}_eef_pos": flat[:, :3], f"obs/{arm}_eef_quat": flat[:, 3:]}
    targets = [wxyz(lift.target_poses[arm]) for arm in ARMS]
    arrays["actions"] = np.hstack([*targets, hands, np.arange(rows)[:, None]])
    tray = lift.object_poses["tray"]
    states = {
        "articulation/robot/root_pose": wxyz([BASE] * (rows + 1)),
        "articulation/robot/joint_position": np.zeros((rows + 1, 54)),
        "rigid_object/tray/root_pose": wxyz([*tray, tray[-1]]),
    }
    return arrays | with_states(states)


@pytest.fixture
def read(recipe, tmp_path):
    def demonstration(arrays, embodiment, **names):
        file = write_demos(tmp_path / "demos.hdf5", [arrays], rate_hz=30)
        take = open_source(file, ReadOptions()).read("demo_0")
        if embodiment:
            names["embodiment"] = write_yaml(tmp_path / "robot.yaml", embodiment)
        return DemonstrationReader(recipe, SourceMap(**names)).demonstration(take, "")

    return demonstration


def test_a_two_arm_file_multiplies_and_its_other_channels_are_repeated(cli, humanoid, tmp_path):
    # Under these names, only the embodiment can find the arms.
    arrays = {path.replace("_eef_", "_wrist_"): rows for path, rows in humanoid.items()}
    file, embodiment = write_demos(tmp_path / "humanoid.hdf5", [arrays], rate_hz=30), bimanual()
    for arm, eef in embodiment["eefs"].items():
        eef["pose_obs_keys"] = {"pos": f"{arm}_wrist_pos", "quat": f"{arm}_wrist_quat"}
    write_yaml(tmp_path / "robot.yaml", embodiment)
    names = write_yaml(tmp_path / "map.yaml", {"embodiment": "robot.yaml"})
    out = DatasetReader(tmp_path / "out")
    told = summary(cli, file, out.path, "--task", "tray_lift", "--source-map", names, *ONE)
    assert told["successes"] == 1
    take = out.read(out.take_names()[0])
    # The source's torso column counts its rows.
    torso, grip = take.channels["torso"].values[:, 0], take.arms["right"].gripper.command
    closes = np.argmax(humanoid["actions"][:, 16] < -0.75)
    assert torso[np.argmax(grip > 0.5)] == pytest.approx(closes, abs=8)


def test_each_hand_is_read_from_its_own_columns(read, humanoid, lift):
    humanoid["actions"][:, [14, 15, 18]] = OPEN + np.random.default_rng(0).normal(
        0, 0.01, (len(lift), 3)
    )
    demo = read(humanoid, bimanual())
    assert np.allclose(demo.grippers["right"], lift.grippers["right"], atol=0.005)
    assert not demo.grippers["left"].any()
    swapped = bimanual()
    for arm, other in (ARMS, ARMS[::-1]):
        swapped["eefs"][arm]["gripper_action_indices"] = HANDS[other]
    assert np.allclose(read(humanoid, swapped).grippers["left"], demo.grippers["right"])
    assert np.array_equal(demo.passthrough["torso"][:, 0], np.arange(len(lift)))


def test_stated_ends_say_how_far_a_hand_closes(read, humanoid, lift):
    ends = {"hand_open": {"left": OPEN.tolist()}, "hand_close": {"left": CLOSED.tolist()}}
    demo = read(humanoid, bimanual(**ends))
    assert np.allclose(demo.grippers["left"], 0.8 * lift.grippers["left"], atol=1e-3)


def test_absolute_targets_are_read_in_the_files_quaternion_order(read, humanoid, lift):
    demo = read(humanoid, bimanual(), follow="targets")
    for arm in ARMS:
        assert np.allclose(demo.eef_poses[arm], lift.eef_poses[arm], atol=1e-5)
        assert np.allclose(demo.target_poses[arm], lift.target_poses[arm], atol=1e-5)


@pytest.mark.parametrize(
    ("group", "folder"), [("policy", "obs"), ("wrists", "obs/wrists"), ("wrists", "wrists")]
)
def test_poses_come_from_the_named_observations(read, humanoid, lift, group, folder):
    embodiment = bimanual(obs_group=group)
    for arm in ARMS:
        embodiment["eefs"][arm]["pose_obs_keys"] = {"pos": f"{arm}_at", "quat": f"{arm}_facing"}
        humanoid[f"{folder}/{arm}_at"] = humanoid[f"obs/{arm}_eef_pos"].copy()
        humanoid[f"{folder}/{arm}_facing"] = humanoid[f"obs/{arm}_eef_quat"]
        humanoid[f"obs/{arm}_eef_pos"] = humanoid[f"obs/{arm}_eef_pos"] + 1
    only_named = {path: rows for path, rows in humanoid.items() if "_eef_" not in path}
    for arrays in (humanoid, only_named):
        demo = read(arrays, embodiment)
        assert all(np.allclose(demo.eef_poses[a], lift.eef_poses[a], atol=1e-5) for a in ARMS)


def test_a_wrist_frame_is_turned_into_the_grasp_frame(read, humanoid, lift):
    embodiment, grasp = bimanual(), make_pose((0, 0, -0.1), rotation_from_rpy(roll=3, pitch=0.2))
    embodiment["eefs"]["left"] |= {"eef_offset": [0, 0, -0.1], "eef_roll": 3, "eef_pitch": 0.2}
    wrist = wxyz(lift.eef_poses["left"] @ invert(grasp))
    humanoid |= {"obs/left_eef_pos": wrist[:, :3], "obs/left_eef_quat": wrist[:, 3:]}
    assert np.allclose(
        read(humanoid, embodiment).eef_poses["left"], lift.eef_poses["left"], atol=1e-5
    )


def test_a_hand_of_the_same_kind_repeats_each_finger(recipe, humanoid, tmp_path):
    robot = load_robot("floating_pair")
    fingers = robot.arms["right"].fingers
    shares = np.random.default_rng(0).uniform(size=(len(humanoid["actions"]), len(fingers)))
    joints = shares * np.array(list(fingers.values()))[:, 1]
    humanoid["actions"] = np.hstack([humanoid["actions"][:, :14], joints, joints])
    embodiment = bimanual()
    embodiment["action_layout"] |= {"hand_joints_slice": [14, 28], "passthrough_channels": {}}
    for arm, first in zip(ARMS, (0, 7), strict=True):
        embodiment["eefs"][arm]["gripper_action_indices"] = list(range(first, first + 7))
    take = open_source(write_demos(tmp_path / "a.hdf5", [humanoid], rate_hz=30), ReadOptions())
    names = SourceMap(embodiment=write_yaml(tmp_path / "robot.yaml", embodiment))
    handed = GenerationRecipe.of(recipe.task.model_copy(update={"robot": robot}))
    demo = DemonstrationReader(handed, names).demonstration(take.read("demo_0"), "")
    assert np.allclose(demo.grippers["right"][:, 1:], joints, atol=1e-6)
    assert demo.grippers["left"].shape[1] == 1


def test_what_does_not_fit_is_refused_with_the_fix(read, humanoid):
    mistyped = bimanual()
    mistyped["eefs"]["left"]["pose_obs_keys"]["pos"] = "left_pos"
    for embodiment, message in (
        (None, "no gripper commands for .* name an `embodiment`"),
        (mistyped, "no observation 'left_pos'.*left_eef_pos"),
        (bimanual(type=None), "it has no `type`"),
        (bimanual(obs_group="critic"), "no observations in .* 'critic'"),
        (bimanual(hand_open={"left": [0]}), "each have 3 value"),
    ):
        with pytest.raises(DemoforgeError, match=message):
            read(humanoid, embodiment)
    with pytest.raises(DemoforgeError, match=r"have 20 columns.* describes 21"):
        read(humanoid | {"actions": humanoid["actions"][:, :20]}, bimanual())


def test_one_arm_whose_gripper_action_is_less_than_one_multiplies(cli, stacks, tmp_path):
    demo = DemonstrationReader(choose_recipe(stacks)).demonstration(
        stacks.read(stacks.take_names()[0]), ""
    )
    actions = np.zeros((len(demo), 7))
    actions[:, 6] = 0.9 * (1 - 2 * demo.grippers["arm"][:, 0])
    arrays = {"actions": actions, "obs/datagen_info/eef_pose/arm": demo.eef_poses["arm"]}
    for name, poses in demo.object_poses.items():
        arrays[f"obs/datagen_info/object_pose/{name}"] = poses
    file = write_demos(tmp_path / "franka.hdf5", [arrays], rate_hz=30)
    assert summary(cli, file, tmp_path / "out", "--task", "stack", *ONE)["successes"] == 1
