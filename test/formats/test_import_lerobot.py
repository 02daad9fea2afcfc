"""LeRobot v3 datasets, written here as LeRobot lays them out, and round trips of our exports."""

import io
import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import Size, read_frames, video_writer
from rig_takes import SIZE, image_number, numbered_image

FPS = 25
LENGTHS = {0: 13, 2: 7, 5: 11}
JOINTS = ["pan.pos", "lift.pos", "gripper.pos"]
TOP = "observation.images.top"
ROOT = Path("lerobot")


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def load(cli, tmp_path):
    def run(source=ROOT):
        result = cli("dataset", "import", source, "--out", "out", "--json")
        dataset = DatasetReader(tmp_path / "out")
        return json.loads(result.stdout), [dataset.read(name) for name in dataset.take_names()]

    return run


def values(width):
    return (np.arange(31)[:, None] / 100 + np.arange(width) / 10).astype(np.float32)


def png(number):
    Image.fromarray(numbered_image(number)).save(content := io.BytesIO(), "PNG")
    return {"bytes": content.getvalue(), "path": None}


def store(path, columns):
    (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), ROOT / path)


def write_lerobot(names=JOINTS, width=None, scale=1, **info):
    """Every episode is in one table and one video, and each image shows its row's number."""
    state, lengths = values(width or len(names)) * scale, list(LENGTHS.values())
    frame = np.concatenate([np.arange(length) for length in lengths])
    vector = {"dtype": "float32", "shape": [state.shape[1]], "names": names}
    rows = {
        "observation.state": list(state),
        "action": list(state[::-1]),
        "observation.images.wrist": list(map(png, range(50, 81))),
        "next.reward": frame / 10,
        "note": ["text"] * 31,
        "timestamp": (frame / FPS).astype(np.float32),
        "frame_index": frame,
        "episode_index": np.repeat(list(LENGTHS), lengths),
        "index": np.arange(31),
        "task_index": np.repeat([0, 1, 0], lengths),
    }
    store("data/chunk-000/file-000.parquet", rows)
    store("meta/tasks.parquet", {"task_index": [0, 1], "__index_level_0__": ["Lift", "<b>Drop"]})
    episodes = {"episode_index": list(LENGTHS), "length": lengths}
    episodes[f"videos/{TOP}/from_timestamp"] = np.cumsum([0, *lengths[:-1]]) / FPS
    for folder in ("data", f"videos/{TOP}"):
        episodes[f"{folder}/chunk_index"] = episodes[f"{folder}/file_index"] = [0] * 3
    store("meta/episodes/chunk-000/file-000.parquet", episodes)
    (folder := ROOT / "videos" / TOP / "chunk-000").mkdir(parents=True)
    with video_writer(folder / "file-000.mp4", Size(*SIZE), FPS) as write:
        for number in range(31):
            write(numbered_image(number))
    features = {"observation.state": vector, "action": vector, TOP: {"dtype": "video"}}
    features["observation.images.wrist"], features["note"] = {"dtype": "image"}, {"dtype": "string"}
    features["depth"] = {"dtype": "video", "info": {"video.is_depth_map": True}}
    features["next.reward"] = {"dtype": "float32", "shape": [1], "names": None}
    content = {
        "codebase_version": "v3.0",
        "fps": FPS,
        "total_episodes": 3,
        "total_frames": 31,
        "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "video_path": "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
        "features": features,
    }
    (ROOT / "meta/info.json").write_text(json.dumps(content | info))


def test_each_episode_gets_its_own_rows_frames_and_task(cli, load, tmp_path):
    write_lerobot()
    document, takes = load()
    assert [take.meta.instruction for take in takes] == ["Lift", "<b>Drop", "Lift"]
    for take, rows in zip(takes, np.split(np.arange(31), [13, 20]), strict=True):
        arm = take.arms["arm"]
        assert np.array_equal(arm.joints.position, values(3)[rows, :2])
        assert np.array_equal(arm.gripper.command, values(3)[::-1][rows, 2])
        assert np.array_equal(arm.command.t, np.arange(len(rows)) / FPS)
        assert take.meta.arms["arm"].joint_names == ("pan", "lift")
        assert set(take.channels) == {"state", "action", "next_reward"}
        for camera, first in (("top", 0), ("wrist", 50)):
            video = DatasetReader(tmp_path / "out").video(take.meta.take_name, camera)
            assert list(map(image_number, read_frames(video))) == (first + rows).tolist()
    assert document["warnings"] == [
        "The numbering has gaps: there is no episode_1.",
        "A take has no place for: depth.",
    ]
    assert [cli("dataset", "validate", path).exit_code for path in ("out", ROOT)] == [0, 0]


def test_a_wrong_total_is_told_and_stops_nothing(cli, load):
    write_lerobot(total_frames=99)
    document, takes = load()
    assert (len(takes), document["issues"]) == (3, ["total_frames says 99, but there are 31."])
    assert "total_frames says 99" in cli("dataset", "inspect", ROOT).stdout
    assert cli("dataset", "validate", ROOT).exit_code == 1


def test_a_pose_is_read_by_the_names_of_its_columns(load):
    write_lerobot(["x", "y", "z", "qw", "qx", "qy", "qz", "battery"])
    take = load()[1][0]
    assert np.array_equal(take.arms["arm"].tcp.values, values(8)[:13, [0, 1, 2, 4, 5, 6, 3]])
    assert (take.arms["arm"].joints, take.channels["state"].names[-1]) == (None, "battery")


def test_left_and_right_are_two_arms_whose_units_are_unknown(load):
    write_lerobot([f"{side}_{name}" for side in ("left", "right") for name in JOINTS], scale=100)
    arms = load()[1][0].meta.arms
    assert list(arms) == ["left", "right"]
    assert all({"joints", "gripper"} <= set(arm.unknown) for arm in arms.values())


def test_columns_without_names_stay_channels(load):
    write_lerobot(names=None, width=4)
    document, takes = load()
    assert np.array_equal(takes[0].channels["state"].values, values(4)[:13])
    assert "there is no arm" in document["warnings"][-1]


def test_a_short_or_missing_video_is_found_without_decoding(cli):
    def faulty():
        report = json.loads(cli("dataset", "validate", ROOT, "--no-decode", "--json").stdout)
        return [found["take"] for found in report["findings"] if found["check"] == "unreadable"]

    write_lerobot()
    assert faulty() == []
    (video,) = ROOT.rglob("*.mp4")
    frames = list(read_frames(video))
    with video_writer(video, Size(*SIZE), FPS) as write:
        for frame in frames[:-1]:
            write(frame)
    assert faulty() == ["episode_5"]
    video.unlink()
    assert faulty() == ["episode_0", "episode_2", "episode_5"]


def test_an_episode_past_the_end_of_its_video_is_named(load):
    write_lerobot()
    with video_writer(ROOT / "videos" / TOP / "chunk-000/file-000.mp4", Size(*SIZE), FPS) as write:
        for number in range(25):
            write(numbered_image(number))
    document, takes = load()
    assert len(takes) == 2
    assert "no frame at 1.000 s" in document["unreadable"]["episode_5"]


@pytest.mark.parametrize(
    ("info", "message"),
    [
        ({"codebase_version": "v2.1"}, "meta/episodes.jsonl: the file is missing"),
        ({"codebase_version": "v4.0"}, "'v4.0', and only v2 and v3 are read. Upgrade"),
        ({"fps": 0}, "fps: should be greater"),
        ({"data_path": "../away/chunk-000/file-000.parquet"}, "leads outside"),
        ({"video_path": "/etc/{video_key}"}, "leads outside"),
        ({"data_path": "{chunk_index.__class__}"}, "the file is missing"),
        ({"data_path": "x" * 300}, "damaged or cut off"),
        ({"video_path": "x" * 300}, "the file is missing"),
        ({"data_path": "meta/info.json"}, "damaged or cut off"),
        ({"features": {"action": {"dtype": "float32", "shape": [9]}}}, "has not 9 values"),
    ],
)
def test_a_bad_dataset_is_refused_and_nothing_is_written(cli, info, message):
    write_lerobot(**info)
    shutil.copytree(ROOT / "data", "away")
    result = cli("dataset", "import", ROOT, "--out", "out")
    assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("lerobot", "{}"),
        ("lerobot", "{action: tool_delta, cameras: []}"),
        ("robomimic", "{size: 32x18}"),
        ("isaaclab", "{cameras: [], quaternions: wxyz}"),
        ("isaaclab", "{cameras: [], action: tool_pose}"),
    ],
)
def test_an_export_comes_back_as_the_takes_that_it_was_made_of(
    cli, load, collected, kind, settings
):
    Path("export.yaml").write_text(settings)
    path = "export" if kind == "lerobot" else "export.hdf5"
    options = ("--to", kind, "--config", "export.yaml", "--out", path)
    assert cli("dataset", "convert", collected.path, *options).exit_code == 0
    document, takes = load(path)
    assert (document["issues"], cli("dataset", "validate", "out").exit_code) == ([], 0)
    for take, original in zip(takes, map(collected.read, collected.take_names()), strict=True):
        for key in ("instruction", "task", "robot", "task_success_at_stop"):
            assert getattr(take.meta, key) == getattr(original.meta, key)
        assert take.meta.arms["arm"].joint_names == original.meta.arms["arm"].joint_names
        arm, before = take.arms["arm"], original.arms["arm"]
        start_s = exported_start(path, original.meta.take_name)
        t = start_s + arm.gripper.t
        assert arm.gripper.command == pytest.approx(
            before.gripper.command[before.gripper.following(t)], abs=1e-6
        )
        if arm.command:
            commands = before.command.position[before.command.following(t)]
            assert arm.command.position == pytest.approx(commands, abs=1e-6)
        else:
            assert_same_poses(arm.target.values, before.target.values[before.target.following(t)])
            for name, poses in original.objects.items():
                assert_same_poses(take.objects[name].values, poses.values[poses.nearest(t)])


def exported_start(path, take):
    if Path(path).is_dir():
        text = Path(path, "meta/demoforge.json").read_text()
    else:
        with h5py.File(path) as file:
            text = file["data"].attrs["demoforge"]
    return next(each["start_s"] for each in json.loads(text)["episodes"] if each["take"] == take)


def assert_same_poses(poses, expected):
    assert poses[:, :3] == pytest.approx(expected[:, :3], abs=1e-5)
    assert abs(np.sum(poses[:, 3:] * expected[:, 3:], axis=1)) == pytest.approx(1, abs=1e-6)
