"""Files of Isaac Lab, robomimic and LIBERO keep their meaning on the way in, and out again."""

import json
from contextlib import ExitStack
from pathlib import Path

import h5py
import numpy as np
import pytest

import demoforge
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.pose_arrays import flatten_all, make_poses, rotation_matrices
from demoforge_core.geometry.poses import flatten, invert, make_pose, rotation_from_rpy
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import read_frames
from hdf5_files import arrays_of, with_states, write_demos, wxyz

STEPS = 20
BASE = make_pose((2.2, -0.6, 0.89), rotation_from_rpy(yaw=2))
ROWS = np.arange(STEPS + 1)[:, None]
TOOL = BASE @ make_poses([0.4, 0, 0.2] + 0.002 * ROWS, rotation_matrices([3, 0, 0] + 0.005 * ROWS))
CUBE = BASE @ make_poses([0.5, 0.1, 0] + 0.001 * ROWS, rotation_matrices([0, 0, 0.01] * ROWS))
CLOSED = (ROWS[:, 0] >= 8) & (ROWS[:, 0] < 15)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def load(cli, tmp_path):
    def first_take(file, *options):
        result = cli("dataset", "import", file, "--out", "takes", "--force", *options)
        assert result.exit_code == 0, result.output
        dataset = DatasetReader(tmp_path / "takes")
        return dataset.read(dataset.take_names()[0])

    return first_take


@pytest.fixture
def export(cli):
    def run(to, *options):
        out = f"{to}{len(opened)}.hdf5"
        result = cli("dataset", "convert", "takes", "--to", to, "--out", out, *options)
        assert result.exit_code == 0, result.output
        opened.append(out)
        return files.enter_context(h5py.File(out))

    opened = []
    with ExitStack() as files:
        yield run


def franka(grip=1.0, annotated_in=None, root=None, seed=0):
    frame = np.eye(4) if annotated_in is None else invert(annotated_in)
    fingers = np.where(CLOSED, 0.02, 0.04)[:, None] * [1, 1]
    steps = np.random.default_rng(seed).uniform(-0.05, 0.05, (STEPS, 6))
    states = {
        "articulation/robot/joint_position": np.hstack(
            [0.003 * ROWS + np.arange(7) / 9 + seed / 9, fingers]
        ),
        "articulation/robot/root_pose": wxyz([BASE] * len(ROWS) if root is None else root),
        "rigid_object/cube/root_pose": wxyz(CUBE),
    }
    return with_states(states) | {
        "actions": np.column_stack([steps, np.where(CLOSED[:-1], -grip, grip)]),
        "rewards": np.linspace(0, 1, STEPS),
        "obs/eef_pos": TOOL[:-1, :3, 3],
        "obs/eef_quat": wxyz(TOOL[:-1])[:, 3:],
        "obs/datagen_info/eef_pose/franka": frame @ TOOL[:-1],
        "obs/datagen_info/target_eef_pose/franka": frame @ TOOL[1:],
        "obs/datagen_info/object_pose/cube": frame @ CUBE[:-1],
        "obs/datagen_info/subtask_term_signals/grasp": CLOSED[:-1],
    }


def assert_same_demos(source, exported):
    with h5py.File(source) as file:
        for name, demo in file["data"].items():
            found = arrays_of(exported["data"][name])
            for path, values in arrays_of(demo).items():
                assert found[path].dtype == values.dtype, path
                assert values.ndim == 4 or np.array_equal(found[path], values), path
            assert all(exported["data"][name].attrs[k] == v for k, v in demo.attrs.items())
        assert json.loads(exported["data"].attrs["env_args"]) == json.loads(
            file["data"].attrs["env_args"]
        )


def test_an_isaac_lab_file_goes_back_as_it_came(load, export):
    masks = {"train": [1], "valid": [0], "better": [0, 1]}
    source = write_demos(
        "source.hdf5", [franka(0.9), franka(0.9, seed=1)], rate_hz=12.5, masks=masks
    )
    first, file = load(source), export("isaaclab")
    assert_same_demos(source, file)
    assert "format_version" not in file.attrs
    assert {name: [int(n[-1:]) for n in demos] for name, demos in file["mask"].items()} == masks
    again = load(file.filename)
    assert set(again.channels) == set(first.channels)
    assert again.meta.arms == first.meta.arms


@pytest.mark.parametrize("annotated_in", [None, BASE], ids=["world", "base"])
def test_tool_poses_are_in_the_base_frame_whichever_the_file_has(load, annotated_in):
    take = load(write_demos("source.hdf5", [franka(annotated_in=annotated_in)]))
    arm, stated = take.arms["franka"], take.meta.arms["franka"]
    assert (stated.unknown, stated.tool_frame) == ((), "base")
    assert stated.base_pose == pytest.approx(flatten(BASE), abs=1e-6)
    assert np.allclose(arm.tcp.values[0, :3], (0.4, 0, 0.2), atol=1e-5)
    assert np.allclose(take.world_T_tool("franka", arm.tcp.t), TOOL[:-1], atol=1e-5)
    assert np.allclose(take.objects["cube"].poses_at(arm.tcp.t), CUBE[:-1], atol=1e-5)
    assert arm.joints.position.shape[1] == 7
    assert np.allclose(arm.gripper.position, 0.5 * CLOSED[:-1], atol=1e-6)
    assert np.array_equal(arm.gripper.command, CLOSED[:-1])


def test_a_robot_that_walks_has_its_tool_poses_in_the_world(load):
    take = load(write_demos("source.hdf5", [franka(root=CUBE)]))
    assert (take.meta.arms["franka"].tool_frame, take.meta.arms["franka"].base_pose) == (
        "world",
        None,
    )
    assert np.allclose(take.arms["franka"].tcp.values[:, :3], TOOL[:-1, :3, 3], atol=1e-5)


def test_a_trimmed_demo_starts_from_the_state_that_it_was_in(cli, load, export):
    arrays = franka()
    load(write_demos("source.hdf5", [arrays], rate_hz=10))
    assert cli("dataset", "mark", "takes", "--take", 1, "--trim", "0.5:").exit_code == 0
    demo, cube = export("isaaclab")["data/demo_0"], "rigid_object/cube/root_pose"
    assert np.allclose(demo["actions"], arrays["actions"][5:])
    assert np.allclose(demo[f"initial_state/{cube}"], wxyz(CUBE[5:6]), atol=1e-6)
    assert np.allclose(demo[f"states/{cube}"], wxyz(CUBE[6:]), atol=1e-6)


def test_robomimic_gets_isaac_labs_actions_annotations_and_base(load, export):
    arrays = franka()
    load(write_demos("source.hdf5", [arrays], rate_hz=10))
    file = export("robomimic")
    demo = file["data/demo_0"]
    for path in ("actions", "rewards"):
        assert np.array_equal(demo[path], arrays[path].astype(np.float32))
    assert np.allclose(demo["datagen_info/target_pose"], TOOL[1:], atol=1e-5)
    take = load(file.filename)
    assert (take.meta.sample_rate_hz, take.meta.imported_from) == (10, "robomimic: demo_0")
    assert np.allclose(take.world_T_tool("franka", np.arange(STEPS) / 10), TOOL[:-1], atol=1e-5)
    assert np.array_equal(take.arms["franka"].gripper.command, CLOSED[:-1])
    assert np.array_equal(take.channels["subtask_term_signals"].values[:, 0], CLOSED[:-1])


def test_settings_that_ask_for_no_other_action_never_replace_the_recorded_one(load, export):
    arrays = {path: rows for path, rows in franka().items() if "target_eef" not in path}
    arrays["states/articulation/robot/joint_velocity"] = np.zeros((STEPS, 9))
    arrays["initial_state/articulation/robot/joint_velocity"] = np.zeros((1, 9))
    load(write_demos("source.hdf5", [arrays], rate_hz=10))
    actions = export("robomimic", "--config", "small")["data/demo_0/actions"]
    assert np.array_equal(actions, arrays["actions"].astype(np.float32))
    Path("slow.yaml").write_text("rate_hz: 5")
    with pytest.raises(DemoforgeError, match="holds only at 10 Hz"):
        demoforge.convert("takes", to="lerobot", out="slow", config="slow.yaml")


def test_another_action_keeps_the_fingers_the_base_and_the_signals(load, export):
    arrays = franka()
    load(write_demos("source.hdf5", [arrays], rate_hz=30))
    demo = export("isaaclab", "--action", "tool_pose")["data/demo_0"]
    for path in ("joint_position", "root_pose"):
        path = f"initial_state/articulation/robot/{path}"
        assert np.allclose(demo[path], arrays[path], atol=1e-6)
    assert np.array_equal(demo["obs/datagen_info/subtask_term_signals/grasp"], CLOSED[:-1])


def test_leisaacs_joint_targets_are_commands_and_come_back(load, export):
    joints = np.column_stack([0.5 + 0.01 * ROWS * np.ones(5), np.where(CLOSED, 0.3, 0.9)])
    actions = np.column_stack([joints[1:, :5], np.where(CLOSED[1:], -0.15, 0.9)])
    states = {"articulation/robot/joint_position": joints}
    states["articulation/robot/root_pose"] = wxyz([BASE] * len(ROWS))
    demos = [{"actions": actions} | with_states(states)]
    source = write_demos("source.hdf5", demos, "LeIsaac-SO101-LiftCube-v0", 60)
    arm = load(source).arms["arm"]
    assert np.allclose(arm.command.position, actions[:, :5])
    assert (arm.gripper.command.max(), arm.gripper.position.max()) == pytest.approx(
        (0.987, 0.753), abs=1e-3
    )
    assert_same_demos(source, export("isaaclab"))
    demoforge.convert("takes", to="lerobot", out="lerobot")
    names = json.loads(Path("lerobot/meta/info.json").read_text())["features"]["action"]["names"]
    assert (names[0], names[-1]) == ("shoulder_pan", "gripper")


def test_observations_that_were_handed_on_are_not_read_back_as_our_joints(load, export):
    arrays = franka()
    # Isaac Lab observes all joints, relative to their defaults.
    arrays["obs/joint_pos"] = arrays["states/articulation/robot/joint_position"] - 0.5
    before = load(write_demos("source.hdf5", [arrays])).arms["franka"]
    after = load(export("robomimic").filename).arms["franka"]
    assert np.allclose(after.joints.position, before.joints.position, atol=1e-6)


def test_actions_that_nothing_explains_go_back_but_get_no_gripper(load, export):
    arrays = franka()
    arrays["actions"][:, 6] = np.linspace(0, 0.7, STEPS)
    source = write_demos("source.hdf5", [arrays])
    assert load(source).arms["franka"].gripper.command is None
    assert_same_demos(source, export("isaaclab"))


def test_another_robots_joint_targets_are_not_taken_for_a_binary_gripper(load):
    joints = np.column_stack([0.5 + 0.01 * ROWS * np.ones(6), np.where(CLOSED, 0.6, -0.6)])
    states = with_states({"articulation/robot/joint_position": joints})
    take = load(write_demos("source.hdf5", [{"actions": joints[1:]} | states]))
    assert take.arms["arm"].gripper is None
    assert take.meta.source_record.action.arms == {}


def test_robosuites_own_two_arm_recording_has_both_grippers_and_goes_back(load, export):
    actions = np.zeros((STEPS, 14))
    actions[:, 6], actions[:, 13] = 2.0 * CLOSED[:-1] - 1, -1
    with h5py.File("source.hdf5", "w") as file:
        demo = file.create_group("data/demo_0")
        settings = {"robots": ["Panda", "Sawyer"], "control_freq": 10}
        file["data"].attrs.update(env="TwoArmLift", env_info=json.dumps(settings))
        demo["actions"], demo["next_obs/height"] = actions, 0.01 * ROWS[1:]
    take = load("source.hdf5")
    assert (take.meta.task, take.meta.sample_rate_hz) == ("TwoArmLift", 10)
    assert np.array_equal(take.arms["robot0"].gripper.command, CLOSED[:-1])
    assert not take.arms["robot1"].gripper.command.any()
    demo = export("robomimic")["data/demo_0"]
    assert np.array_equal(demo["actions"], actions)
    assert np.array_equal(demo["next_obs/height"], 0.01 * ROWS[1:])


def write_libero(path, convention="opengl", instruction="put the mug on the shelf"):
    images = np.zeros((STEPS, 32, 32, 3), np.uint8)
    images[:, 16:] = 255 * (convention == "opengl")
    images[:, :16] = 255 * (convention != "opengl")
    settings = {"robots": ["MountedPanda"], "control_freq": 20}
    with h5py.File(path, "w") as file:
        data = file.create_group("data")
        if instruction:
            data.attrs.update(
                env_args=json.dumps({"type": 1, "env_name": "Tabletop", "env_kwargs": settings}),
                problem_info=json.dumps({"language_instruction": f'"{instruction}"'}),
                macros_image_convention=convention,
            )
        demo = data.create_group("demo_0")
        base = '<body name="robot0_base" pos="-0.6 0 0.912"/>'
        demo.attrs["model_file"] = f"<mujoco><worldbody>{base}</worldbody></mujoco>"
        demo["actions"] = np.column_stack([franka()["actions"][:, :6], 2.0 * CLOSED[:-1] - 1])
        demo["rewards"] = demo["dones"] = (ROWS[1:, 0] == STEPS).astype(np.uint8)
        demo["states"] = 0.1 * ROWS[:-1] * np.ones(4)
        demo["obs/agentview_rgb"] = images
        demo["obs/joint_states"] = 0.003 * ROWS[:-1] + np.arange(7) / 9
        demo["obs/ee_pos"] = [0, 0, 1.1] + 0.002 * ROWS[:-1]
        demo["obs/ee_ori"] = np.tile([3.1, 0, 0], (STEPS, 1))
        demo["obs/gripper_states"] = np.where(CLOSED[:-1], 0.01, 0.04)[:, None] * [1, -1]
    return path


def is_upright(take):
    image = next(
        read_frames(DatasetReader(Path("takes")).video(take.meta.take_name, "agentview_rgb"))
    )
    return image[:12].min() > 200 and image[20:].max() < 50


@pytest.mark.parametrize("convention", ["opengl", "opencv"])
def test_libero_has_its_instruction_its_arm_and_upright_images(load, export, convention):
    source = write_libero("source.hdf5", convention)
    take = load(source)
    arm = take.arms["arm"]
    assert (take.meta.instruction, take.meta.sample_rate_hz) == ("put the mug on the shelf", 20)
    assert is_upright(take)
    turn = flatten_all(make_poses(np.zeros((1, 3)), rotation_matrices(np.array([[3.1, 0, 0]]))))
    assert np.allclose(arm.tcp.values[0], [0.6, 0, 0.188, *turn[0, 3:]])
    assert np.allclose(arm.gripper.position, 0.75 * CLOSED[:-1])
    assert np.array_equal(arm.gripper.command, CLOSED[:-1])
    isaac, back = export("isaaclab"), export("robomimic")
    assert np.array_equal(isaac["data/demo_0/actions"][:, 6] < 0, CLOSED[:-1])
    assert_same_demos(source, back)
    for file in (back, isaac):
        again = load(file.filename)
        assert is_upright(again)
        assert again.meta.instruction == take.meta.instruction
        assert np.array_equal(again.arms["arm"].gripper.command, CLOSED[:-1])


def test_a_libero_suite_is_one_dataset_even_without_its_attributes(cli, tmp_path):
    (suite := tmp_path / "libero_goal").mkdir()
    write_libero(suite / "KITCHEN_SCENE3_turn_on_the_stove_demo.hdf5", instruction="")
    write_libero(suite / "mug_demo.hdf5")
    (suite / "cut_off_demo.hdf5").write_bytes(b"\x89HDF")
    told = json.loads(cli("dataset", "import", suite, "--out", "takes", "--json").stdout)
    dataset = DatasetReader(Path("takes"))
    instructions = [dataset.meta(name).instruction for name in dataset.take_names()]
    assert instructions == ["turn on the stove", "put the mug on the shelf"]
    assert list(told["unreadable"]) == ["cut_off_demo.hdf5"]


def test_a_gripper_that_no_environment_explains_gets_no_sign(load):
    with h5py.File("source.hdf5", "w") as file:
        file["data/demo_0/actions"] = franka()["actions"]
        file["data/demo_0/obs/robot0_joint_pos"] = 0.003 * ROWS[:-1] + np.arange(7) / 9
    assert "joints" in load("source.hdf5").meta.arms["robot0"].unknown
    with pytest.raises(DemoforgeError, match="--mapping"):
        demoforge.convert("takes", to="isaaclab", out="out.hdf5")
