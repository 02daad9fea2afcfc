import numpy as np
import pytest
import torch
from lerobot.datasets.dataset_tools import delete_episodes
from lerobot.datasets.language_render import active_at
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.utils.collate import lerobot_collate_fn

from numbered_images import read

CAMERAS = ("observation.images.side", "observation.images.top")
LASTING = "language_persistent"
QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}

each_backend = pytest.mark.parametrize("backend", ["torchcodec", "pyav"])


def load(path, backend="pyav", **options):
    return LeRobotDataset("local/export", root=path, video_backend=backend, **options)


def pixels(image):
    return (image.permute(1, 2, 0).numpy() * 255).round()


def ends(dataset):
    for episode in dataset.meta.episodes:
        yield dataset[episode["dataset_from_index"]], dataset[episode["dataset_to_index"] - 1]


def assert_equal_to_numpy(stats, rows):
    wanted = {name: getattr(np, name)(rows, axis=0) for name in ("min", "max", "mean", "std")}
    wanted |= {name: np.quantile(rows, share, axis=0) for name, share in QUANTILES.items()}
    for name, values in wanted.items():
        np.testing.assert_allclose(stats[name].ravel(), values, rtol=1e-9, atol=1e-9, err_msg=name)


@each_backend
def test_each_episode_begins_and_ends_on_the_right_frames(exports, expected, backend):
    dataset = load(exports / "copied", backend)
    for files in ("data", *(f"videos/{camera}" for camera in CAMERAS)):
        assert len(set(dataset.meta.episodes[f"{files}/file_index"])) > 2
    for number, (rows, wanted) in enumerate(zip(ends(dataset), expected, strict=True)):
        for row, frame in zip(rows, (wanted["first"], wanted["last"]), strict=True):
            assert [read(pixels(row[camera])) for camera in CAMERAS] == [
                (wanted["take"], frame)
            ] * 2
            assert (row["episode_index"], row["frame_index"]) == (number, frame - wanted["first"])
            assert row["task"] == f"Zähle bis {wanted['take'] % 3}"
            # The first joint and the first command are the times of their samples.
            assert -0.008 < row["observation.state"][0] - frame / 30 < 1e-6
            assert -1e-6 < row["action"][0] - frame / 30 < 0.008


@each_backend
def test_so_it_does_when_cropped_and_at_half_the_rate(exports, expected, backend):
    dataset = load(exports / "encoded", backend)
    assert (dataset.fps, dataset.meta.camera_keys) == (15, ["observation.images.front"])
    assert len(set(dataset.meta.episodes["videos/observation.images.front/file_index"])) > 1
    for rows, wanted in zip(ends(dataset), expected, strict=True):
        images = [pixels(row["observation.images.front"]) for row in rows]
        assert images[0].shape == (80, 160, 3)
        assert list(map(read, images)) == [(wanted["take"], wanted[e]) for e in ("first", "last")]


def test_statistics_are_numpys_on_the_pooled_rows(exports):
    dataset = load(exports / "copied")
    table = dataset.hf_dataset.with_format(None)
    assert set(dataset.meta.stats) == {*table.column_names, *CAMERAS}
    assert {"observation.environment_state", "observation.battery"} < set(table.column_names)
    for key in table.column_names:
        rows = np.array(table[key], float).reshape(len(dataset), -1)
        assert_equal_to_numpy(dataset.meta.stats[key], rows)
        assert dataset.meta.stats[key]["count"] == [len(dataset)]


def test_image_statistics_are_numpys_on_every_pixel(exports):
    dataset, key = load(exports / "encoded"), "observation.images.front"
    rows = np.concatenate([pixels(row[key]).reshape(-1, 3) for row in dataset]).astype(float)
    assert dataset.meta.stats[key]["mean"].shape == (3, 1, 1)
    assert_equal_to_numpy(dataset.meta.stats[key], rows / 255)


def test_half_black_half_white_frames_deviate_by_a_half(exports):
    stats = load(exports / "halves-lerobot").meta.stats["observation.images.top"]
    np.testing.assert_allclose([stats["mean"], stats["std"]], 0.5, atol=1e-3)


def test_a_data_loader_gets_action_chunks_of_simulated_takes(exports):
    chunk = {"action": [step / 30 for step in range(10)]}
    dataset = load(exports / "carrots-lerobot", delta_timestamps=chunk)
    batch = next(iter(torch.utils.data.DataLoader(dataset, batch_size=4)))
    assert batch["action"].shape == (4, 10, 7)
    assert batch["observation.environment_state"].shape == (4, 14)
    assert batch["task"] == ["Put carrot in pot"] * 4


def test_lerobots_own_tools_can_edit_it(exports, expected, tmp_path):
    edited = delete_episodes(load(exports / "copied"), [10], tmp_path / "edited", "local/edited")
    rest = expected[:10] + expected[11:]
    for (first, _), wanted in zip(ends(edited), rest, strict=True):
        assert read(pixels(first[CAMERAS[0]])) == (wanted["take"], wanted["first"])


def labels(dataset):
    for row in dataset:
        said = active_at(row["timestamp"].item(), persistent=row[LASTING], style="subtask")
        yield said and said["content"], row["intervention"].item(), row["progress"].item()


def test_each_row_has_its_subtask_its_progress_and_who_had_control(exports):
    dataset = load(exports / "labelled-lerobot")
    assert dataset.meta.has_language_columns
    subtasks, taken_over, progress = zip(*labels(dataset), strict=True)
    assert subtasks == (None,) * 31 + ("reach the cube",) * 12 + ("lifted",) * 19
    assert taken_over == (False,) * 47 + (True,) * 9 + (False,) * 6
    np.testing.assert_allclose(progress, np.tile(np.arange(31) / 30, 2), atol=1e-6)
    loader = torch.utils.data.DataLoader(dataset, batch_size=40, collate_fn=lerobot_collate_fn)
    assert next(iter(loader))["intervention"].dtype == torch.bool


def test_labels_that_lerobot_has_written_again_come_back(exports, demoforge, tmp_path):
    dataset = load(exports / "labelled-lerobot")
    delete_episodes(dataset, [0], tmp_path / "edited", "local/edited")
    for words in (
        ("import", tmp_path / "edited", "--out", tmp_path / "takes"),
        ("convert", tmp_path / "takes", "--to", "lerobot", "--out", tmp_path / "again"),
    ):
        result = demoforge("dataset", *words)
        assert result.returncode == 0, result.stderr
    assert list(labels(load(tmp_path / "again"))) == list(labels(dataset))[31:]
