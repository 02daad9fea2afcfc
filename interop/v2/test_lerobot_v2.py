"""Version 2.1 in lerobot 0.3.3, both ways. Run by ../python-v2."""

import lerobot
import numpy as np
import pytest
import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset

from numbered_images import draw, read

CAMERAS = ("observation.images.side", "observation.images.top")
JOINTS = ["pan.pos", "lift.pos", "gripper.pos"]

each_backend = pytest.mark.parametrize("backend", ["torchcodec", "pyav"])


def load(path, backend="pyav", **options):
    assert lerobot.__version__ == "0.3.3"
    return LeRobotDataset("local/export", root=path, video_backend=backend, **options)


def number_in(image):
    return read((image.permute(1, 2, 0).numpy() * 255).round())


def ends(dataset):
    bounds = dataset.episode_data_index
    for first, end in zip(bounds["from"].tolist(), bounds["to"].tolist(), strict=True):
        yield dataset[first], dataset[end - 1]


@each_backend
@pytest.mark.parametrize("name", ["lerobot-v2", "groot"])
def test_each_episode_begins_and_ends_on_the_right_frames(exports, expected, name, backend):
    dataset = load(exports / name, backend)
    for number, (rows, wanted) in enumerate(zip(ends(dataset), expected, strict=True)):
        for row, frame in zip(rows, (wanted["first"], wanted["last"]), strict=True):
            assert [number_in(row[camera]) for camera in CAMERAS] == [(wanted["take"], frame)] * 2
            assert (row["episode_index"], row["frame_index"]) == (number, frame - wanted["first"])
            assert row["task"] == f"Zähle bis {wanted['take'] % 3}"
            # The first joint and the first command are the times of their samples.
            assert -0.008 < row["observation.state"][0] - frame / 30 < 1e-6
            assert -1e-6 < row["action"][0] - frame / 30 < 0.008


@each_backend
def test_so_it_does_when_cropped_and_at_half_the_rate(exports, expected, backend):
    dataset = load(exports / "encoded-v2", backend)
    for rows, wanted in zip(ends(dataset), expected, strict=True):
        shown = [number_in(row["observation.images.front"]) for row in rows]
        assert shown == [(wanted["take"], wanted[end]) for end in ("first", "last")]


def test_the_statistics_that_it_pools_are_numpys(exports):
    dataset = load(exports / "lerobot-v2")
    rows = torch.stack(dataset.hf_dataset["action"]).double().numpy()
    for name in ("min", "max", "mean", "std"):
        np.testing.assert_allclose(dataset.meta.stats["action"][name], getattr(np, name)(rows, 0))
    assert dataset.meta.stats[CAMERAS[0]]["mean"].shape == (3, 1, 1)


def test_a_data_loader_gets_action_chunks_and_labels(exports):
    chunk = {"action": [step / 30 for step in range(10)]}
    dataset = load(exports / "labelled-lerobot-v2", delta_timestamps=chunk)
    batch = next(iter(torch.utils.data.DataLoader(dataset, batch_size=62)))
    assert batch["action"].shape == (62, 10, 7)
    assert batch["intervention"].nonzero().ravel().tolist() == list(range(47, 56))


def record(root):
    """Write a dataset with LeRobot itself: an AV1 video, images in the table, and extras."""
    vector = {"dtype": "float32", "shape": (3,), "names": JOINTS}
    picture = {"shape": draw(0, 0).shape, "names": ["height", "width", "channels"]}
    features = {
        "observation.state": vector,
        "action": vector,
        CAMERAS[0]: {"dtype": "image", **picture},
        CAMERAS[1]: {"dtype": "video", **picture},
        "observation.touch": {"dtype": "float64", "shape": (2, 2), "names": None},
        "next.done": {"dtype": "bool", "shape": (1,), "names": None},
        "room": {"dtype": "string", "shape": (1,), "names": None},
    }
    dataset = LeRobotDataset.create("local/recorded", 20, features, root, "so101_follower")
    for episode, length in enumerate((14, 9)):
        for frame in range(length):
            state = np.float32([frame * 1.5, 40 - episode - frame, 2 + frame])
            row = {"observation.state": state, "action": state + 1, "room": f"room {episode}"}
            row |= {CAMERAS[0]: draw(episode + 1, frame), CAMERAS[1]: draw(episode + 50, frame + 9)}
            row["observation.touch"] = np.arange(4).reshape(2, 2) / 3 + frame
            row["next.done"] = np.array([frame == length - 1])
            dataset.add_frame(row, "Lift it" if frame < 10 else "Drop it")
        dataset.save_episode()
    return load(root)


def test_a_dataset_that_it_wrote_comes_back_from_import_and_export(demoforge, tmp_path):
    theirs = record(tmp_path / "theirs")
    assert theirs.meta.features[CAMERAS[1]]["info"]["video.codec"] == "av1"
    for words in (
        ("import", tmp_path / "theirs", "--out", tmp_path / "takes"),
        ("convert", tmp_path / "takes", "--to", "lerobot-v2", "--out", tmp_path / "ours"),
    ):
        result = demoforge("dataset", *words)
        assert result.returncode == 0, result.stderr
    ours = load(tmp_path / "ours")
    assert (ours.fps, ours.meta.robot_type, len(ours)) == (20, "so101_follower", len(theirs))
    for key in set(theirs.features) - set(CAMERAS):
        assert ours.features[key] == theirs.features[key]
    for number in range(len(theirs)):
        before, after = theirs[number], ours[number]
        assert before.keys() == after.keys()
        for key, value in before.items():
            if key in CAMERAS:
                assert number_in(after[key]) == number_in(value)
            elif key != "task_index":
                np.testing.assert_array_equal(after[key], value, err_msg=key)
