"""ALOHA's and ACT's episodes, written here as their recorders write them."""

import io
import json

import h5py
import numpy as np
import PIL.Image
import pytest

from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import read_frames

STEPS = 12
ROWS = np.arange(STEPS)[:, None]
RED = np.full((32, 48, 3), (220, 30, 30), np.uint8)


def positions(delay=0, opening=1.0):
    values = np.arange(14) / 20 + 0.005 * (ROWS - delay)
    values[:, 6], values[:, 13] = (
        opening * np.clip(1 - 0.1 * (ROWS[:, 0] - delay), 0.25, 1),
        opening,
    )
    return values.astype(np.float32)


def jpeg(image):
    """As OpenCV stores an RGB array, which it takes for BGR."""
    PIL.Image.fromarray(image[:, :, ::-1]).save(content := io.BytesIO(), "JPEG")
    return np.frombuffer(content.getvalue(), np.uint8)


def write_episode(path, images="raw", sim=False, opening=1.0):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.attrs["sim"] = sim
        file["action"], file["observations/qpos"] = positions(0, opening), positions(1, opening)
        file["observations/qvel"] = np.full((STEPS, 14), 0.25)
        camera = "observations/images/cam_high"
        if images == "raw":
            file[camera] = [RED] * STEPS
        elif images == "padded":
            file.attrs["compress"] = True
            file[camera] = [np.pad(jpeg(RED), (0, 50))] * STEPS
            file["compress_len"] = np.full((1, STEPS), float(len(jpeg(RED))))
            file["base_action"] = ROWS * [0.01, -0.02]
        elif images == "ragged":
            frames = file.create_dataset(camera, STEPS, h5py.vlen_dtype(np.uint8))
            for row in range(STEPS):
                frames[row] = jpeg(RED)
    return path


@pytest.fixture
def load(cli, tmp_path):
    def run(source, *options):
        result = cli("dataset", "import", source, "--out", tmp_path / "out", "--json", *options)
        return json.loads(result.stdout), DatasetReader(tmp_path / "out")

    return run


@pytest.mark.parametrize("images", ["raw", "padded", "ragged"])
def test_an_episode_is_two_arms_and_its_cameras_keep_their_colours(load, tmp_path, images):
    told, dataset = load(write_episode(tmp_path / "episode_0.hdf5", images, sim=images == "raw"))
    take = dataset.read(dataset.take_names()[0])
    left, right = take.arms["left"], take.arms["right"]
    assert (told["format"], take.meta.sample_rate_hz) == ("aloha", 50)
    assert take.meta.simulated == (images == "raw")
    assert take.meta.arms["right"].joint_names[:2] == ("waist", "shoulder")
    assert np.array_equal(right.joints.position, positions(1)[:, 7:13])
    assert np.array_equal(left.command.position, positions()[:, :6])
    assert np.allclose(left.gripper.command, 1 - positions()[:, 6])
    assert not right.gripper.position.any()
    assert np.all(left.joints.velocity == 0.25)
    frames = list(read_frames(dataset.video(take.meta.take_name, "cam_high")))
    assert np.allclose(frames, [RED] * STEPS, atol=12)


def test_a_mobile_robots_actions_leave_as_they_came(cli, load, tmp_path):
    _, dataset = load(write_episode(tmp_path / "episode_0.hdf5", "padded"), "--rate-hz", 30)
    base = dataset.read(dataset.take_names()[0]).channels["base_action"]
    assert (base.names, base.t[1]) == (("linear_vel", "angular_vel"), 1 / 30)
    for to in ("robomimic", "isaaclab"):
        result = cli("dataset", "convert", dataset.path, "--to", to, "--out", tmp_path / f"{to}.h5")
        assert result.exit_code == 0, result.output
    with h5py.File(tmp_path / "robomimic.h5") as file, h5py.File(tmp_path / "isaaclab.h5") as isaac:
        assert np.array_equal(file["data/demo_0/actions"], positions())
        assert np.allclose(file["data/demo_0/base_action"], base.values)
        assert np.allclose(isaac["data/demo_0/actions"][:, 6], 2 * positions()[:, 6] - 1)


def test_a_folder_is_read_in_order_and_a_bad_episode_is_named(load, tmp_path):
    folder = tmp_path / "open_pot"
    for number in (0, 1, 2, 3, 10):
        write_episode(folder / f"episode_{number}.hdf5", "padded")
    (folder / "episode_0.hdf5").write_bytes(b"\x89HDF")
    (folder / "._episode_2.hdf5").write_bytes(b"\0")
    with h5py.File(folder / "episode_1.hdf5", "r+") as file:
        file["observations/images/cam_high"][5, 200:] = 0
    with h5py.File(folder / "episode_3.hdf5", "r+") as file:
        del file["action"]
        file["action"] = positions()[:-1]
    told, dataset = load(folder)
    metas = [dataset.meta(name) for name in dataset.take_names()]
    assert [meta.imported_from[7:] for meta in metas] == ["episode_2.hdf5", "episode_10.hdf5"]
    assert metas[0].task == "open_pot"
    words = ("cut off", "frame 5 of cam_high", "action has 11")
    assert all(w in text for w, text in zip(words, told["unreadable"].values(), strict=True))


@pytest.mark.parametrize("opening", [0.044, 255])
def test_another_robots_gripper_in_this_layout_is_unknown(load, tmp_path, opening):
    _, dataset = load(write_episode(tmp_path / "episode_0.hdf5", None, opening=opening))
    take = dataset.read(dataset.take_names()[0])
    assert {"gripper", "gripper_command"} < set(take.meta.arms["left"].unknown)
    assert np.array_equal(take.arms["left"].gripper.command, positions(0, opening)[:, 6])
