"""What `dataset convert` writes for LeRobot. interop/ loads the same in LeRobot itself."""

import json
from dataclasses import replace

import av
import numpy as np
import pyarrow.parquet as pq
import pytest

from damage import Damage
from demoforge_core.streams.action import ActionDefinition, ArmValues
from demoforge_core.streams.series import FrameStream, GripperStream, JointStream
from demoforge_data.take.meta import ArmMeta
from demoforge_data.video.h264 import read_frames
from demoforge_formats.lerobot import video_writer as videos
from numbered_images import black_and_white, draw, read
from numbered_takes import make_take, with_arm, write_dataset
from rig_takes import image_number, write_rig_take

TOP = "observation.images.top"


class Export:
    def __init__(self, path, report):
        self.path, self.report = path, report
        self.info, self.stats, self.provenance = (
            json.loads((path / f"meta/{name}.json").read_text())
            for name in ("info", "stats", "demoforge")
        )
        self.episodes = pq.read_table(path / "meta/episodes").to_pylist()
        self._table = pq.read_table(path / "data")

    def __getitem__(self, key):
        return np.array(self._table[key].to_pylist(), float).reshape(len(self._table), -1)

    def video(self, episode, key=TOP):
        number = self.episodes[episode][f"videos/{key}/file_index"]
        return self.path / f"videos/{key}/chunk-000/file-{number:03d}.mp4"

    def images(self, episode, key=TOP):
        start, end = (
            round(self.episodes[episode][f"videos/{key}/{end}_timestamp"] * self.info["fps"])
            for end in ("from", "to")
        )
        return list(read_frames(self.video(episode, key)))[start:end]

    def frames(self, episode):
        return [read(image)[1] for image in self.images(episode)]


@pytest.fixture
def export(cli, tmp_path):
    def run(source, *options, **settings):
        path = (
            source if not isinstance(source, list) else write_dataset(tmp_path / "d", source).path
        )
        (config := tmp_path / "export.yaml").write_text(json.dumps(settings))
        options = ("--config", config, "--out", tmp_path / "out", "--force", "--json", *options)
        result = cli("dataset", "convert", path, "--to", "lerobot", *options)
        assert result.exit_code == 0, result.stderr
        return Export(tmp_path / "out", json.loads(result.stdout))

    return run


def packets(path):
    with av.open(path) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


def test_simulated_takes_keep_their_packets_names_and_instruction(export, collected):
    out, names = export(collected.path), collected.take_names()
    source = packets(collected.video(names[0], "cam1"))
    length = out.episodes[0]["length"]
    assert length >= len(source) - 1
    assert packets(out.video(0, "observation.images.cam1"))[:length] == source[:length]
    joints = collected.meta(names[0]).arms["arm"].joint_names
    assert out.info["features"]["action"]["names"] == [*joints, "gripper"]
    assert [episode["tasks"] for episode in out.episodes] == [["Pinch the air"]] * 2
    assert [(e["take"], e["source"]) for e in out.provenance["episodes"]] == [
        (name, "scripted") for name in names
    ]
    assert str(collected.path.parent) not in json.dumps(out.provenance)


def test_state_is_the_latest_sample_and_the_action_the_first_command_from_then_on(export):
    out, t = export([make_take(1)]), np.arange(31) / 30
    np.testing.assert_allclose(out["observation.state"][:, 0], (t * 125 + 1e-6) // 1 / 125, 1e-6)
    np.testing.assert_allclose(out["action"][:, 0], np.ceil(t * 125 - 1e-6) / 125, 1e-6)
    assert out.frames(0) == list(range(31))


def test_a_jittery_camera_is_copied_and_no_action_precedes_its_frame(export, tmp_path):
    take = make_take(1)
    t = np.arange(30) / 30 + 0.01 + np.random.default_rng(0).uniform(-0.008, 0.008, 30)
    out = export([replace(take, cameras={"top": FrameStream(t, np.arange(30.0))})])
    assert out.frames(0) == list(range(30))
    assert packets(out.video(0)) == packets(next(tmp_path.glob("d/takes/*/top.mp4")))
    assert (out["action"][:, 0] > t - 1e-6).all()


def test_a_trimmed_takes_video_holds_no_frame_that_was_trimmed_off(export, cli, tmp_path):
    dataset = write_dataset(tmp_path / "d", [make_take(1)])
    cli("dataset", "mark", dataset.path, "--all", "--trim", "0.42:0.81")
    out = export(dataset.path)
    assert out.frames(0) == list(range(13, 25))
    source = packets(dataset.video(dataset.take_names()[0], "top"))
    assert packets(out.video(0))[7:] == source[20:25]
    assert len(packets(out.video(0))) == 12
    assert out["timestamp"][0] == 0


def test_a_video_file_ends_before_float32_grows_too_coarse(export, monkeypatch):
    monkeypatch.setattr(videos, "_MAX_FILE_S", 2.1)
    out = export([make_take(number) for number in (1, 2, 3)])
    assert [episode[f"videos/{TOP}/file_index"] for episode in out.episodes] == [0, 0, 1]
    assert [read(out.images(number)[-1]) for number in range(3)] == [(1, 30), (2, 30), (3, 30)]


@pytest.mark.parametrize(("b_frames", "file"), [("0", 1), ("2", 0)])
def test_another_encoders_video_gets_its_own_file_or_is_encoded_again(
    export, tmp_path, b_frames, file
):
    dataset = write_dataset(tmp_path / "d", [make_take(1), make_take(2)])
    Damage(dataset, 1).forget_checksums()
    with av.open(dataset.video(dataset.take_names()[1], "top"), "w") as container:
        options = {"bf": b_frames, "preset": "slow", "b_strategy": "0"}
        stream = container.add_stream("libx264", 30, options, width=160, height=96)
        for frame in range(31):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(draw(2, frame))))
        container.mux(stream.encode())
    out = export(dataset.path)
    assert out.episodes[1][f"videos/{TOP}/file_index"] == file
    assert list(map(read, out.images(1))) == [(2, frame) for frame in range(31)]


@pytest.mark.parametrize(
    ("rate", "frames"), [(10, np.arange(0, 31, 3)), (60, np.arange(61) // 2)], ids=["down", "up"]
)
def test_another_rate_shows_the_latest_frame(export, rate, frames):
    out = export([make_take(1)], rate_hz=rate)
    assert out.frames(0) == frames.tolist()
    assert (out["action"][:, 0] > np.arange(len(frames)) / rate - 1e-6).all()


def test_cameras_are_chosen_renamed_cropped_and_resized(export):
    camera = {"name": "front", "crop": [0, 80, 160, 16], "size": "32x16"}
    out = export([make_take(1, cameras=("top", "side"))], cameras={"top": camera})
    (key,) = (key for key in out.info["features"] if "images" in key)
    assert (key, out.info["features"][key]["shape"]) == ("observation.images.front", [16, 32, 3])
    np.testing.assert_allclose(np.median(out.images(0, key), axis=(0, 1, 2)), (200, 40, 10), atol=6)


def test_statistics_are_numpys_on_the_pooled_rows_and_pixels(export):
    out = export([make_take(1, 11), make_take(2, 35)], extra=["battery"], data_file_mb=0.001)
    pixels = np.reshape([*out.images(0), *out.images(1)], (-1, 3)) / 255
    assert out["index"].ravel().tolist() == list(range(46))
    for key, stats in out.stats.items():
        rows = pixels if key == TOP else out[key]
        wanted = {name: getattr(rows, name)(axis=0) for name in ("min", "max", "mean", "std")}
        wanted |= {f"q{p:02d}": np.percentile(rows, p, axis=0) for p in (1, 10, 50, 90, 99)}
        for name, values in (wanted | {"count": 46}).items():
            np.testing.assert_allclose(np.ravel(stats[name]), values, atol=1e-9)


def test_half_black_half_white_frames_deviate_by_a_half(export, tmp_path):
    out = export(write_dataset(tmp_path / "d", [make_take(1)], black_and_white).path)
    np.testing.assert_allclose(out.stats[TOP]["std"], 0.5, atol=1e-3)


@pytest.mark.parametrize("space", ["tool_pose", "tool_delta"])
def test_tool_actions_decode_to_the_targets_by_the_stored_definition(export, space):
    take = make_take(1, arms={"left": 7, "right": 3}, cameras=())
    out = export([take], "--action", space)
    definition = ActionDefinition.model_validate(out.provenance["definition"])
    state = out["observation.state"]
    now = {"left": ArmValues(tool_pose=state[:, :7]), "right": ArmValues(tool_pose=state[:, 8:15])}
    for name, found in definition.decode(out["action"], now).items():
        target = take.arms[name].target
        wanted = target.values[target.following(np.arange(31) / 30)]
        np.testing.assert_allclose(found.tool_pose, wanted, atol=1e-6)


def test_without_video_the_objects_are_the_environments_state(export, collected):
    out, take = export(collected.path, "--no-video"), collected.read(collected.take_names()[0])
    rows = out.episodes[0]["length"]
    assert out.info["video_path"] is None
    np.testing.assert_allclose(
        out["observation.environment_state"][:rows, :7],
        take.objects["carrot"].values[:rows].astype(np.float32),
        rtol=0,
    )


def test_joints_are_matched_by_name(export):
    take = make_take(2, cameras=())
    arm, names = take.arms["arm"], take.meta.arms["arm"].joint_names
    joints, command = (JointStream(s.t, s.position[:, ::-1]) for s in (arm.joints, arm.command))
    meta = take.meta.model_copy(update={"arms": {"arm": ArmMeta(joint_names=names[::-1])}})
    turned = replace(with_arm(take, joints=joints, command=command), meta=meta)
    out = export([make_take(1, cameras=()), turned])
    for key in ("action", "observation.state"):
        assert out[key][:31, 0].tolist() == out[key][31:, 0].tolist()


def test_without_commands_the_next_state_stands_in_and_it_says_so(export):
    out = export([with_arm(make_take(1, cameras=()), command=None, gripper=None)])
    assert out["action"].shape == (30, 6)
    assert (out["action"][:, 0] - out["observation.state"][:, 0] > 1 / 30 - 1e-6).all()
    assert out.report["warnings"] == [
        "arm has no joints command, so the next measured value stands in"
    ]


def test_a_gripper_that_is_not_measured_does_not_give_its_action_away(export):
    take = make_take(1, cameras=())
    gripper = take.arms["arm"].gripper
    out = export([with_arm(take, gripper=GripperStream(gripper.t, gripper.command))])
    assert (out["observation.state"][1:, -1] <= out["action"][:-1, -1]).all()


def test_idle_ends_are_trimmed_to_a_margin(export):
    take = make_take(1, 91)
    t = take.arms["arm"].joints.t
    moving = JointStream(t, np.tile(np.clip(t - 1, 0, 1)[:, None], 6))
    take = with_arm(take, joints=moving, command=moving, gripper=None, tcp=None, target=None)
    out = export([take], trim_idle=True, idle_margin_s=0.1)
    assert out.frames(0) == list(range(27, 64))


def test_rejected_failed_and_filtered_takes_are_left_out_and_counted(export, tmp_path):
    marks = [{}, {"verdict": "reject"}, {"task_success_at_stop": False}, {"operator": "Ann"}]
    takes = [make_take(n, cameras=(), **meta) for n, meta in enumerate(marks, 1)]
    path = write_dataset(tmp_path / "d", takes).path

    def chosen(*options):
        out = export(path, *options)
        assert [e["episode_index"] for e in out.episodes] == list(range(len(out.episodes)))
        counts = [*out.report["skipped_by_reason"].values()]
        assert len(out.report["skipped"]) == sum(counts)
        return [int(take["name"][5:7]) for take in out.report["takes"]], counts

    assert chosen() == ([1, 4], [1, 1, 0])
    assert chosen("--include-rejected", "--include-failed") == ([1, 2, 3, 4], [0, 0, 0])
    assert chosen("--operator", "Ann") == ([4], [0, 0, 3])
    assert chosen("--verdict", "reject") == ([2], [0, 0, 3])


@pytest.mark.parametrize("retimed", [False, True])
def test_the_rigs_folders_are_exported_in_place_by_their_true_times(
    export, collected, tmp_path, retimed
):
    take = collected.read(collected.take_names()[0])
    folder = write_rig_take(tmp_path / take.meta.take_name, take, True, retimed=retimed)
    out = export(folder)
    key, (episode,) = "observation.images.cam1", out.provenance["episodes"]
    shown = [image_number(image) for image in out.images(0, key)]
    assert abs(len(shown) / 30 - take.meta.duration_s) < 0.2
    assert (len(set(shown)) == len(shown)) == retimed
    assert out.info["features"][key]["info"]["video.codec"] == ("mpeg4" if retimed else "h264")
    assert episode["take"] == folder.name
    assert any("cam1 came at" in note for note in out.report["warnings"]) != retimed
