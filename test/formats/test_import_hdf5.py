"""Isaac Lab's and robomimic's files, written here as those tools write them."""

import json

import h5py
import numpy as np
import pytest

from demoforge_core.geometry.poses import unflatten
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import read_frames
from rig_takes import image_number, numbered_image

STEPS = 12


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def load(cli, tmp_path):
    def run(*options):
        result = cli("dataset", "import", "demos.hdf5", "--out", "out", "--json", *options)
        dataset = DatasetReader(tmp_path / "out")
        return json.loads(result.stdout), [dataset.read(name) for name in dataset.take_names()]

    return run


def poses(start, rows=STEPS + 1):
    """Flat and xyzw, turning through more than half a circle."""
    progress = np.arange(rows)[:, None] ** 2 / STEPS
    angle, position = 0.4 * progress + 0.1, start + 0.01 * progress * [1, 2, 3]
    return np.hstack([position, np.sin(angle / 2) * [0.6, 0, 0.8], np.cos(angle / 2)])


def matrices(flat):
    return np.array([unflatten(pose) for pose in flat[:STEPS]], np.float32)


def write_isaac(numbers=(0,), version=None, annotated=True, arms=("franka",), total=None):
    order = [0, 1, 2, 3, 4, 5, 6] if version else [0, 1, 2, 6, 3, 4, 5]
    with h5py.File("demos.hdf5", "w") as file:
        if version is not None:
            file.attrs["format_version"] = version
        data = file.create_group("data")
        data.attrs["total"] = total or STEPS * len(numbers)
        data.attrs["env_args"] = json.dumps({"env_name": "Isaac-Stack-v0", "type": 2})
        for number in numbers:
            demo, tool, cube = data.create_group(f"demo_{number}"), poses(number), poses(0.5)
            demo.attrs.update(num_samples=STEPS, success=True, seed=number)
            demo["actions"] = np.repeat([[0.0] * 6 + [1], [0.0] * 6 + [-1]], STEPS / 2, axis=0)
            demo["obs/eef_pos"], demo["obs/eef_quat"] = tool[:-1, :3], tool[:-1, order[3:]]
            demo["obs/joint_pos"] = tool[:-1] - tool[0]
            states = {"articulation/robot/joint_position": tool}
            states["rigid_object/cube/root_pose"] = cube[:, order]
            for path, rows in states.items():
                demo[f"initial_state/{path}"], demo[f"states/{path}"] = rows[:1], rows[1:]
            if annotated:
                info = demo.create_group("obs/datagen_info")
                for arm in arms:
                    info[f"eef_pose/{arm}"] = matrices(tool)
                    info[f"target_eef_pose/{arm}"] = matrices(tool[1:])
                info["object_pose/cube"] = matrices(cube)
                info["subtask_term_signals/grasp"] = np.arange(STEPS) % 8 > 4
                info["subtask_start_signals/grasp"] = np.arange(STEPS) > 1


@pytest.mark.parametrize("version", [None, 0, 1])
@pytest.mark.parametrize("annotated", [True, False])
def test_either_quaternion_order_gives_the_same_poses(load, version, annotated):
    write_isaac(version=version, annotated=annotated)
    _, (take,) = load()
    (arm,) = take.arms.values()
    assert arm.tcp.values == pytest.approx(poses(0)[:-1], abs=1e-6)
    assert take.objects["cube"].values == pytest.approx(poses(0.5)[:-1], abs=1e-6)
    after = take.channels["states_rigid_object_cube_root_pose"]
    assert (after.t[0], after.names[-1]) == (0.05, "qw")
    assert after.values == pytest.approx(poses(0.5)[1:])


def test_annotations_for_generation_are_kept_whole(cli, load):
    write_isaac()
    _, (take,) = load()
    arm, signals = take.arms["franka"], take.channels["subtask_term_signals"]
    assert arm.target.values == pytest.approx(poses(0)[1:], abs=1e-6)
    assert arm.joints.position == pytest.approx(poses(0)[:-1])
    assert arm.gripper.command.tolist() == [0] * 6 + [1] * 6
    assert (signals.names, np.flatnonzero(signals.values).tolist()) == (("grasp",), [5, 6, 7])
    assert {"subtask_start_signals", "actions", "obs_joint_pos"} < set(take.channels)
    assert (take.meta.task_success_at_stop, take.meta.layout_seed) == (True, 0)
    assert cli("dataset", "validate", "out").exit_code == 0


def test_each_end_effector_is_an_arm(load):
    write_isaac(arms=("left", "right"))
    assert [name for name, arm in load()[1][0].arms.items() if arm.target] == ["left", "right"]


def test_gaps_and_a_wrong_total_are_told_and_stop_nothing(cli, load):
    write_isaac(numbers=(10, 0, 2), total=999)
    document, takes = load()
    assert [take.meta.imported_from[10:] for take in takes] == ["demo_0", "demo_2", "demo_10"]
    assert [take.meta.take_index for take in takes] == [1, 2, 3]
    assert document["issues"] == ["total says 999 steps, but the demos have 36."]
    assert "there is no demo_1." in document["warnings"][0]
    inspected = json.loads(cli("dataset", "inspect", "demos.hdf5", "--json").stdout)
    assert (inspected["format"], inspected["counts"]["takes"]) == ("isaaclab", 3)
    assert "total says 999" in cli("dataset", "inspect", "demos.hdf5").stdout
    assert cli("dataset", "validate", "demos.hdf5").exit_code == 1


def test_the_rate_is_the_files_own_unless_one_is_given(load):
    write_isaac()
    assert "20 Hz is assumed" in load()[0]["warnings"][0]
    with h5py.File("demos.hdf5", "r+") as file:
        file["data"].attrs["env_args"] = json.dumps({"sim_args": {"dt": 0.01, "decimation": 2}})
    document, (take,) = load("--force")
    assert (document["warnings"], take.meta.sample_rate_hz) == ([], 50)
    assert load("--force", "--rate-hz", 10)[1][0].meta.duration_s == pytest.approx(1.1)


def test_a_robomimic_file_gives_arms_videos_and_channels(load, tmp_path):
    tool = poses(0, STEPS)
    with h5py.File("demos.hdf5", "w") as file:
        demo = file.create_group("data/demo_0")
        environment = {"env_name": "Lift", "type": 1, "env_kwargs": {"control_freq": 10}}
        file["data"].attrs["env_args"] = json.dumps(environment)
        file["mask/train"] = np.array(["demo_0"], "S")
        demo.attrs.update(num_samples=STEPS, model_file="<mujoco/>")
        demo["actions"], demo["rewards"] = np.full((STEPS, 7), -1.0), np.zeros(STEPS)
        demo["obs/robot0_eef_pos"], demo["obs/robot0_eef_quat"] = tool[:, :3], tool[:, 3:]
        demo["obs/robot0_joint_pos"] = tool
        demo["obs/agentview_image"] = [numbered_image(row)[:95] for row in range(STEPS)]
        demo["obs/agentview_depth"] = np.zeros((STEPS, 84, 84, 1), np.float32)
    document, (take,) = load()
    arm = take.arms["robot0"]
    assert (document["format"], take.meta.notes, arm.tcp.t[1]) == ("robomimic", "masks: train", 0.1)
    assert np.array_equal(arm.tcp.values, tool)
    assert np.array_equal(arm.joints.position, tool)
    assert not arm.gripper.command.any()
    assert "rewards" in take.channels
    video = DatasetReader(tmp_path / "out").video(take.meta.take_name, "agentview_image")
    assert list(map(image_number, read_frames(video))) == list(range(STEPS))
    assert document["warnings"] == ["A take has no place for: obs/agentview_depth."]
    turned = load("--force", "--quaternions", "wxyz")[1][0].arms["robot0"].tcp
    assert np.array_equal(turned.values[:, 6], tool[:, 3])


def test_a_bad_demo_is_named_and_the_rest_are_imported(cli, load):
    write_isaac(numbers=range(5))
    with h5py.File("demos.hdf5", "r+") as file:
        file["data/demo_0"].clear()
        file["data/demo_1/obs/datagen_info/eef_pose/franka"][3] = 0
        file["data/demo_2"].create_dataset("obs/endless", (10**9,), "i1", chunks=True)
        file["data/demo_3"].create_dataset("obs/far", (4,), "i1", external=[("other", 0, 4)])
    document, takes = load()
    words = ("no steps", "row 3 of", "the limit is", "stored in another file")
    assert all(w in text for w, text in zip(words, document["unreadable"].values(), strict=True))
    assert [take.meta.imported_from for take in takes] == ["isaaclab: demo_4"]
    assert "demo_0: it has no steps" in cli("dataset", "inspect", "demos.hdf5").stdout


def test_names_in_a_file_stay_text(cli, load, tmp_path):
    write_isaac(arms=("..\x1b[2J",))
    with h5py.File("demos.hdf5", "r+") as file:
        file["data"].attrs["env_args"] = json.dumps({"env_name": "../../\x1b[2Jaway"})
        file["data/demo_0/obs/a b"] = file["data/demo_0/obs/a-b"] = np.arange(STEPS)
    assert "\x1b" not in cli("dataset", "inspect", "demos.hdf5").stdout
    path = json.loads(cli("dataset", "import", "demos.hdf5", "--json").stdout)["path"]
    assert path.startswith(f"{tmp_path}/datasets/x2Jaway-")
    assert {"obs_a_b", "obs_a_b_2"} < set(load()[1][0].channels)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.attrs.create("format_version", 2), "format_version 2 is newer"),
        (lambda file: file.update(far=h5py.ExternalLink("x.h5", "/")), "link to another file"),
        (lambda file: file.move("data", "episodes"), "no data group"),
        (lambda file: file["data"].clear(), "It has no demos"),
        (lambda file: file["data"].attrs.create("env_args", "{"), "env_args: not valid JSON"),
        (b"\x89HDF\r\n", "damaged or cut off"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_a_bad_file_is_refused_and_nothing_is_written(cli, tmp_path, damage, message):
    write_isaac()
    if callable(damage):
        with h5py.File("demos.hdf5", "r+") as file:
            damage(file)
    else:
        (tmp_path / "demos.hdf5").write_bytes(damage)
    result = cli("dataset", "import", "demos.hdf5")
    assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
    assert not (tmp_path / "datasets").exists()


def test_a_command_that_needs_takes_says_to_import(cli):
    write_isaac()
    assert "dataset import" in cli("dataset", "stats", "demos.hdf5").stderr
