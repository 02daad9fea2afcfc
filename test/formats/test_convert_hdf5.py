"""What `dataset convert` writes for robomimic and Isaac Lab."""

import json
from contextlib import ExitStack
from dataclasses import replace

import h5py
import numpy as np
import pytest

from numbered_images import read
from numbered_takes import make_take, write_dataset


@pytest.fixture
def export(cli, tmp_path):
    def run(to, source, **settings):
        path = (
            source if not isinstance(source, list) else write_dataset(tmp_path / "d", source).path
        )
        (config := tmp_path / "export.yaml").write_text(json.dumps(settings))
        out = tmp_path / "out.hdf5"
        result = cli("dataset", "convert", path, "--to", to, "--config", config, "--out", out)
        assert result.exit_code == 0, result.stderr
        return files.enter_context(h5py.File(out))

    with ExitStack() as files:
        yield run


def test_robomimics_actions_fill_minus_one_to_one_and_scale_back(export, collected):
    data = export("robomimic", collected.path, cameras=[])["data"]
    actions, raw = (
        np.concatenate([demo[key] for demo in data.values()]) for key in ("actions", "raw_actions")
    )
    assert (actions.min(), actions.max(), data.attrs["total"]) == (-1, 1, len(actions))
    restored = actions * data.attrs["action_scale"] + data.attrs["action_offset"]
    np.testing.assert_allclose(restored, raw, atol=1e-6)
    assert json.loads(data.attrs["env_args"]) == {"env_name": "pinch", "type": 2, "env_kwargs": {}}
    assert data["demo_0/states"].shape[1] == 1 + 28 + 26


def test_robomimics_next_obs_is_the_following_row(export):
    demo = export("robomimic", [make_take(3, 21)])["data/demo_0"]
    assert list(map(read, demo["obs/top_image"])) == [(3, n) for n in range(21)]
    assert set(demo["next_obs"]) == set(demo["obs"])
    for key, values in demo["obs"].items():
        assert np.array_equal(demo["next_obs"][key], values[:][[*range(1, 21), 20]])
    assert demo["dones"][:].tolist() == demo["rewards"][:].tolist() == [0] * 20 + [1]


@pytest.mark.parametrize(
    ("takes", "share", "valid"), [(1, 0.1, []), (2, 0.1, [1]), (2, 0, []), (11, 0.2, [2, 8])]
)
def test_the_masks_divide_the_demos_and_leave_some_to_train_on(export, takes, share, valid):
    source = [make_take(number + 1, 5, cameras=()) for number in range(takes)]
    file = export("robomimic", source, valid_share=share)
    names = [f"demo_{number}" for number in range(takes)]
    assert list(file["data"]) == names
    assert file["mask/valid"].asstr()[:].tolist() == [names[number] for number in valid]
    assert sorted([*file["mask/train"].asstr(), *file["mask/valid"].asstr()]) == sorted(names)


def test_isaac_labs_action_added_to_the_position_is_the_target(export):
    take = make_take(1)
    file = export("isaaclab", [take])
    demo, target = file["data/demo_0"], take.arms["arm"].target
    actions = demo["actions"][:]
    wanted = target.values[target.following(np.arange(31) / 30), :3]
    np.testing.assert_allclose(demo["obs/eef_pos"] + actions[:, :3], wanted, atol=1e-6)
    assert (actions.shape, actions.dtype) == ((31, 7), np.float32)
    assert actions[:, 6].tolist() == [1] * 15 + [-1] * 16
    assert ("format_version" in file.attrs, demo.attrs["success"]) == (False, True)


def test_isaac_labs_states_follow_each_action_from_the_initial_state(export, collected):
    demo = export("isaaclab", collected.path, cameras=[])["data/demo_0"]
    joints, carrot = "articulation/robot/joint_position", "rigid_object/carrot/root_pose"
    for path, observed in ((joints, demo["obs/joint_pos"][:]), (carrot, demo["obs/object"][:, :7])):
        states = np.concatenate([demo["initial_state"][path], demo["states"][path][:-1]])
        assert np.array_equal(states[:, : observed.shape[1]], observed)
    assert demo["initial_state/articulation/robot/root_pose"][0].tolist() == [0, 0, 0, 1, 0, 0, 0]
    assert demo["states/rigid_object/carrot/root_velocity"].shape[1] == 6


def test_isaac_lab_gets_every_joint_of_the_gripper_and_its_environments_name(export, collected):
    data = export("isaaclab", collected.path, cameras=[], env_name="Isaac-Pinch-v0")["data"]
    assert json.loads(data.attrs["env_args"])["env_name"] == "Isaac-Pinch-v0"
    robot, take = data["demo_0/initial_state/articulation/robot"], collected.take_names()[0]
    names, state = robot.attrs["joint_names"].tolist(), collected.read(take).sim.state
    assert robot["joint_position"].shape == robot["joint_velocity"].shape == (1, 14)
    assert names[5:7] == ["wrist_3_joint", "right_driver_joint"]
    driver = data["demo_0/states/articulation/robot/joint_position"][:, 6]
    assert driver.max() == pytest.approx(state.qpos[:, 6].max(), abs=0.01)
    assert driver.max() > 0.3


def test_a_real_grippers_joints_are_worked_out_from_its_model(export, collected, tmp_path):
    take = collected.read(collected.take_names()[0]).without_video()
    path, demo = "states/articulation/robot/joint_position", "data/demo_0"
    real = export("isaaclab", [replace(take, sim=None)])[demo]
    closure, driver = real["obs/gripper_pos"][1:, 0], real[path][:-1, 6]
    assert real[path].shape[1] == 14
    np.testing.assert_allclose(driver, 0.8 * closure, atol=0.03)


@pytest.mark.parametrize("to", ["isaaclab", "robomimic"])
def test_an_export_that_is_imported_and_exported_again_has_the_same_actions(
    cli, export, tmp_path, to
):
    first = export(to, [make_take(1, cameras=())], action="tool_pose")
    assert cli("dataset", "import", first.filename, "--out", tmp_path / "back").exit_code == 0
    again = tmp_path / "again.hdf5"
    assert cli("dataset", "convert", tmp_path / "back", "--to", to, "--out", again).exit_code == 0
    with h5py.File(again) as file:
        assert np.array_equal(file["data/demo_0/actions"], first["data/demo_0/actions"])


@pytest.mark.parametrize(
    ("quaternions", "version", "order"),
    [(None, None, [0, 1, 2, 6, 3, 4, 5]), ("xyzw", 1, [0, 1, 2, 3, 4, 5, 6])],
)
def test_isaac_lab_gets_one_quaternion_order_everywhere(export, quaternions, version, order):
    take = make_take(1, arms={"left": 2, "right": 3}, cameras=())
    file = export("isaaclab", [take], quaternions=quaternions, action="tool_pose")
    demo = file["data/demo_0"]
    right, cube = take.arms["right"], take.objects["cube"].values[0, order]
    assert file.attrs.get("format_version") == version
    for found, wanted in (
        (demo["obs/right_eef_quat"][0], right.tcp.values[0, order[3:]]),
        (demo["actions"][0, 8:15], right.target.values[0, order]),
        (demo["obs/object"][0], cube),
        (demo["initial_state/rigid_object/cube/root_pose"][0], cube),
    ):
        np.testing.assert_allclose(found, wanted, atol=1e-6)
