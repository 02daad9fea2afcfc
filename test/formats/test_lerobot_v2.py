"""LeRobot v2 and GR00T, in and out. interop/v2 does the same with LeRobot itself."""

import json
from pathlib import Path

import av
import numpy as np
import pyarrow.parquet as pq
import pytest

import demoforge
from demoforge_core.errors import DemoforgeError
from demoforge_data.video.h264 import read_frames
from lerobot_v2_files import TOP, packets, write_v2
from numbered_images import read
from numbered_takes import make_take, write_dataset

JOINTS = ["pan.pos", "lift.pos", "gripper.pos"]
VIDEO = f"videos/chunk-000/{TOP}/episode_000000.mp4"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def episodes():
    """In degrees, with a gripper that is 40 when open."""
    states = [np.float32([90, -45, 40]) - np.arange(n, dtype="f")[:, None] for n in (12, 7)]
    return [{"observation.state": state, "action": state - 0.5} for state in states]


def imported(**options):
    result = demoforge.import_dataset("theirs", out="takes", **options)
    dataset = demoforge.Dataset("takes")
    return result, [dataset.read(name) for name in dataset.take_names()]


def shown(video):
    return [read(image) for image in read_frames(Path(video))]


def meta(name, root="out"):
    text = Path(root, "meta", name).read_text()
    return list(map(json.loads, text.splitlines())) if name.endswith("l") else json.loads(text)


@pytest.mark.parametrize(
    ("version", "camera"), [("v2.0", "libx264"), ("v2.1", "libsvtav1"), ("v2.1", "image")]
)
def test_each_episode_has_its_rows_frames_and_task_in_unknown_units(version, camera):
    names = {"motors": JOINTS} if version == "v2.0" else JOINTS
    write_v2("theirs", episodes(), names, camera, codebase_version=version, chunks_size=1)
    result, takes = imported()
    assert (result.issues, result.unreadable) == ([], {})
    for number, (take, rows) in enumerate(zip(takes, episodes(), strict=True)):
        arm, video = take.arms["arm"], f"takes/takes/{take.meta.take_name}/top.mp4"
        assert np.array_equal(arm.joints.position, rows["observation.state"][:, :2])
        assert np.array_equal(arm.gripper.command, rows["action"][:, 2])
        assert {"joints", "gripper"} <= set(take.meta.arms["arm"].unknown)
        assert (take.meta.instruction, take.meta.sample_rate_hz) == (f"Task {number}", 20)
        assert shown(video) == [(number, frame) for frame in range(len(arm.joints))]


def test_an_h264_video_is_imported_without_loss_though_timestamps_begin_late():
    late = [rows | {"timestamp": (1 + np.arange(len(rows["action"]))) / 20} for rows in episodes()]
    write_v2("theirs", late, JOINTS, "libx264")
    take = imported()[1][0]
    assert take.cameras["top"].t[0] == 0
    assert packets(f"takes/takes/{take.meta.take_name}/top.mp4") == packets(f"theirs/{VIDEO}")


def test_lists_as_an_editor_saves_them_are_read_and_a_bad_line_hides_no_other():
    root = write_v2("theirs", episodes(), JOINTS)
    for name in ("episodes", "tasks"):
        file = root / f"meta/{name}.jsonl"
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    with (root / "meta/episodes.jsonl").open("a") as file:
        file.write('{"episode_index": 2, "len')
    result, takes = imported()
    assert len(takes) == 2
    assert ["episodes.jsonl, line 5: not valid JSON" in issue for issue in result.issues] == [True]


def test_a_camera_with_no_videos_at_all_is_told_and_left_out():
    root = write_v2("theirs", episodes(), JOINTS, "libx264")
    info = meta("info.json", root)
    info["features"]["observation.images.lost"] = info["features"][TOP]
    (root / "meta/info.json").write_text(json.dumps(info))
    result, takes = imported()
    assert result.issues == ["observation.images.lost has no videos, so it is left out."]
    assert list(takes[0].cameras) == ["top"]


def test_version_1_is_refused_without_sending_anyone_to_lerobots_script():
    write_v2("theirs", episodes(), JOINTS, codebase_version="v1.6")
    with pytest.raises(DemoforgeError, match="only v2 and v3 are read") as error:
        imported()
    assert "script" not in str(error.value)


@pytest.mark.parametrize("to", ["lerobot", "lerobot-v2"])
def test_a_sources_keys_types_texts_tasks_and_rate_are_handed_on(to):
    rows = {
        "state": episodes()[0]["action"],
        "actions": np.arange(24).reshape(12, 2) / 7,
        "touch": np.arange(48, dtype="f").reshape(12, 2, 2),
        "next.done": np.arange(12) == 11,
        "room": np.repeat(["Küche", "hall"], 6),
        "task_index": np.repeat([0, 1], [8, 4]),
    }
    write_v2("theirs", [rows], None, "libx264", fps=12.5)
    imported()
    demoforge.convert("takes", to=to, out="out")
    table, info = pq.read_table("out/data"), meta("info.json")
    for key, values in rows.items():
        assert np.array_equal(table[key].to_pylist(), values)
        assert (
            info["features"][key]["dtype"] == meta("info.json", "theirs")["features"][key]["dtype"]
        )
    assert (info["fps"], info["total_tasks"]) == (12.5, 2)
    with av.open(next(Path("out/videos").rglob("*.mp4"))) as container:
        assert [frame.time for frame in container.decode()] == pytest.approx(np.arange(12) / 12.5)


def test_a_trimmed_takes_video_begins_at_its_first_row_and_the_rest_is_copied():
    dataset = write_dataset(Path("takes"), [make_take(1), make_take(2, 11)])
    demoforge.mark("takes", demoforge.Selection(takes=[1]), trim=(0.42, 0.81))
    demoforge.convert("takes", to="lerobot-v2", out="out")
    assert shown(f"out/{VIDEO}") == [(1, frame) for frame in range(13, 25)]
    assert (
        packets(f"out/{VIDEO}")[7:] == packets(dataset.video(dataset.take_names()[0], "top"))[20:25]
    )
    assert meta("episodes.jsonl") == [
        {"episode_index": number, "tasks": ["Count the frames"], "length": length}
        for number, length in enumerate((12, 11))
    ]
    assert [each["stats"][TOP]["count"] for each in meta("episodes_stats.jsonl")] == [[12], [11]]
    assert (meta("info.json")["codebase_version"], meta("info.json")["total_videos"]) == ("v2.1", 2)
    demoforge.convert("takes", to="lerobot", out="out", force=True)
    assert not Path("out/meta/episodes.jsonl").exists()


@pytest.mark.parametrize(
    ("arms", "action", "expected"),
    [
        ({"arm": 6}, "joints", {"single_arm": (0, 6), "gripper": (6, 7)}),
        (
            {"left": 2, "right": 3},
            "joints",
            {
                "left_arm": (0, 2),
                "left_gripper": (2, 3),
                "right_arm": (3, 6),
                "right_gripper": (6, 7),
            },
        ),
        (
            {"arm": 6},
            "tool_pose",
            {"eef_position": (0, 3), "eef_quaternion_xyzw": (3, 7), "gripper": (7, 8)},
        ),
    ],
)
def test_groots_modality_names_each_part_of_the_vectors(arms, action, expected):
    write_dataset(Path("takes"), [make_take(1, 11, arms)])
    demoforge.convert("takes", to="groot", action=action, out="out")
    modality = meta("modality.json")
    for vector in ("state", "action"):
        assert {name: (p["start"], p["end"]) for name, p in modality[vector].items()} == expected
        # GR00T would convert a `quaternion` as wxyz.
        assert not any("rotation_type" in part for part in modality[vector].values())
    assert modality["video"] == {"top": {"original_key": TOP}}
    assert modality["annotation"]["human.task_description"] == {"original_key": "task_index"}
    late_s = pq.read_table("out/data")["timestamp"].to_numpy() - np.arange(11) / 30
    assert 0 <= late_s.min() <= late_s.max() < 1e-7
    widths = {name: len(values) for name, values in meta("stats.json")["action"].items()}
    assert {"q01", "q99", "mean", "std", "min", "max"} <= set(widths)
    assert set(widths.values()) == {max(end for _, end in expected.values())}


def test_a_groot_source_keeps_its_modality_and_its_annotations():
    key = "annotation.human.validity"
    rows = episodes()[1] | {key: np.full(7, 1)}
    root = write_v2("theirs", [rows])
    theirs = {"waist": {"start": 0, "end": 3}}
    (root / "meta/modality.json").write_text(json.dumps({"state": theirs, "action": theirs}))
    imported()
    demoforge.convert("takes", to="groot", out="out")
    assert meta("modality.json")["action"] == theirs
    tasks = {each["task_index"]: each["task"] for each in meta("tasks.jsonl")}
    assert {tasks[number] for number in pq.read_table("out/data")[key].to_pylist()} == {"Task 1"}
