"""The reference rig's take folders: in place, and imported."""

import json
import shutil
from dataclasses import replace
from datetime import timedelta
from fractions import Fraction

import av
import h5py
import numpy as np
import pytest
from PIL import Image

from demoforge_core.streams.documents import Asset
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import probe, read_frames
from demoforge_data.video.remux import remux
from rig_takes import SIZE, image_number, numbered_image, write_rig_take

LATE = {"ur_joint_states": 0.9, "tcp_pose": 0.41, "wrench": 0.41}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def takes(collected):
    return [collected.read(name) for name in collected.take_names()]


@pytest.fixture
def record(takes, tmp_path):
    def write(take=takes[0], name=None, **quirks):
        return write_rig_take(tmp_path / "rig" / (name or take.meta.take_name), take, **quirks)

    return write


@pytest.fixture
def imported(cli, tmp_path):
    """The first take that an import of `rig` gives, once that has passed validation."""

    def run(*options):
        result = cli("dataset", "import", "rig", "--out", "out", *options)
        assert result.exit_code == 0, result.stderr
        validation = cli("dataset", "validate", "out")
        assert validation.exit_code == 0, validation.stdout
        dataset = DatasetReader(tmp_path / "out")
        return dataset.read(dataset.take_names()[0])

    return run


def packets(path):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


def test_a_simulated_take_gets_back_its_sample_times_and_its_layout(takes, record, imported):
    record(stale_layout=True, unknown_state=True)
    take, original = imported(), takes[0]
    arm, before = take.arms["arm"], original.arms["arm"]
    for name in ("joints", "command", "tcp", "wrench", "control"):
        assert getattr(arm, name).t == pytest.approx(getattr(before, name).t, abs=2e-4)
    assert arm.joints.position == pytest.approx(before.joints.position, abs=1e-6)
    assert arm.leader.t == pytest.approx(before.leader.t, abs=2e-3)
    assert arm.leader.stamp - arm.leader.t == pytest.approx(arm.joints.stamp[0], abs=1e-3)
    assert np.array_equal(take.sim.state.qpos, original.sim.state.qpos)
    assert arm.control.mode[0] == -1
    meta = take.meta
    assert (meta.layout_seed, meta.problems, meta.task) == (None, (), "carrot_in_pot")
    assert (meta.take_name, meta.cameras["cam1"].fx) == (original.meta.take_name, 125)


def test_a_video_keeps_its_packets_and_gets_its_measured_rate(record, imported, tmp_path):
    folder = record(depth=True)
    imported()
    copy = tmp_path / "out/takes" / folder.name
    assert probe(copy / "cam1.mp4").fps == pytest.approx(25.5, rel=0.03)
    assert packets(copy / "cam1.mp4") == packets(folder / "cam1.mp4")
    numbers = list(map(image_number, read_frames(copy / "cam2.mp4")))
    assert numbers == list(range(len(packets(folder / "cam2.mp4"))))
    assert (copy / "depth.h5").read_bytes() == (folder / "depth.h5").read_bytes()


def test_remuxing_keeps_the_order_of_b_frames(tmp_path):
    with av.open("b.mp4", "w") as container:
        stream = container.add_stream("libx264", 30, {"bf": "3", "b_strategy": "0"})
        stream.width, stream.height = SIZE
        for number in range(20):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(numbered_image(number))))
        container.mux(stream.encode())
    assert remux(tmp_path / "b.mp4", tmp_path / "c.mp4", Fraction(51, 2), 20) == 20
    assert list(map(image_number, read_frames(tmp_path / "c.mp4"))) == list(range(20))
    assert probe(tmp_path / "c.mp4").fps == pytest.approx(25.5)


def test_a_retimed_take_counts_its_new_frames_and_loses_its_path(record, imported, tmp_path):
    name = record(retimed=True).name
    frames, file = imported().cameras["cam1"], tmp_path / "out/takes" / name / "vectors.h5"
    with h5py.File(file) as stored:
        assert stored["synchronized/cam1_frame_idx"][-1] == len(frames) - 1
    assert b"/data/takes" not in file.read_bytes()


def test_late_rows_of_a_real_take_go_back_to_their_stamps(takes, record, imported):
    record(real=True, camera_hz=30, late=LATE)
    take = imported()
    joints = take.arms["arm"].joints
    assert joints.t == pytest.approx(takes[0].arms["arm"].joints.t[: len(joints)], abs=2e-3)
    assert (take.sim, take.meta.simulated) == (None, False)


def test_a_take_from_before_stamps_keeps_its_times(record, imported):
    folder = record(real=True, stamps=False)
    joints = imported().arms["arm"].joints
    with h5py.File(folder / "vectors.h5") as file:
        assert np.array_equal(joints.t, file["ur_joint_states/t_rel_s"])
    assert joints.stamp is None


def test_columns_that_ctrl_c_left_unequal_are_cut_and_the_video_with_them(cli, record, imported):
    folder = record(real=True, unequal=("command", "cam1_frames"))
    assert "`dataset import` mends this" in cli("dataset", "validate", "rig").stdout
    assert len(imported().cameras["cam1"]) == len(packets(folder / "cam1.mp4")) - 1


def test_blanks_before_a_first_sample_are_filled_and_later_ones_stay(record):
    folder = record(real=True, video=False)
    with h5py.File(folder / "vectors.h5", "r+") as file:
        rows = len(file["gripper/t_rel_s"])
        file["command/cmd2"][0] = np.nan
        for joint in range(1, 7):
            file[f"ur_joint_states/eff{joint}"][:] = np.nan
    arm = DatasetReader(folder).read(folder.name).arms["arm"]
    assert len(arm.gripper) == rows
    assert np.isfinite(arm.gripper.command).all()
    assert np.isfinite(arm.leader.velocity).all()
    assert arm.joints.effort is None
    assert np.isnan(arm.command.position[0, 1])


def test_what_no_stream_holds_becomes_a_channel(record, imported):
    with h5py.File(record(video=False) / "vectors.h5", "r+") as file:
        file["sim_control/sigma_min"][:] = np.nan
        file["foot pedal/t_rel_s"], file["foot pedal/down"] = [0.5, 1.0], [1.0, 0.0]
        file["foot pedal"].attrs["columns"] = json.dumps(["t_rel_s", "down"])
    channels = imported().channels
    assert channels["foot_pedal"].values.tolist() == [[1], [0]]
    assert "engaged" in channels["sim_control"].names


def test_a_take_keeps_its_tag_and_the_time_zone_where_it_was_recorded(takes, record, imported):
    there = takes[0].meta.started_at.astimezone().replace(tzinfo=None) + timedelta(hours=2)
    name = f"take_07_{there:%Y%m%d_%H%M%S}_good_grasp"
    record(name=name, video=False)
    meta = imported().meta
    assert meta.take_name == name
    assert abs(meta.started_at - takes[0].meta.started_at) < timedelta(milliseconds=1)
    assert meta.started_at.hour == there.hour


def test_marks_made_in_place_come_along_and_a_shift_is_not_made_twice(cli, takes, record, imported):
    record(real=True, video=False, late={"wrench": 0.4})
    assert cli("dataset", "mark", "rig", "--all", "--shift", "wrench=-0.4").exit_code == 0
    wrench = imported().arms["arm"].wrench
    assert wrench.values[0] == pytest.approx(takes[0].arms["arm"].wrench.values[0], abs=1e-6)


def test_replay_works_in_place_and_after_import(cli, record, imported, tmp_path):
    folder = record(stale_layout=True, video=False)
    assert "max 0.00 mm" in cli("take", "replay", folder).stdout
    imported()
    command = ("take", "replay", tmp_path / "out/takes" / folder.name, "--render", "cam1")
    assert cli(*command, "--every", 1000, "--out", "frames").exit_code == 0
    assert Image.open("frames/cam1_000000.png").size == SIZE
    with h5py.File(folder / "vectors.h5", "r+") as file:
        file["sim_object_poses/pot_x"][7] += 0.02
    result = cli("take", "replay", folder, "--json")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["object_error_mm"] == pytest.approx(20, abs=0.1)


def test_an_asset_that_is_not_installed_is_named_and_found_by_hash(cli, takes, record, tmp_path):
    (tmp_path / "checkout").mkdir()
    Image.new("RGB", (8, 8), "red").save(texture := tmp_path / "checkout" / "any name.png")
    sim = takes[0].sim
    (floor,) = (name for name in sim.scene.assets if name.endswith("planks.png"))
    assets = sim.scene.assets | {floor: Asset.of(texture.read_bytes())}
    scene = sim.scene.model_copy(update={"assets": assets})
    folder = record(replace(takes[0], sim=replace(sim, scene=scene)), video=False)
    for command in (("take", "replay", folder), ("dataset", "import", "rig", "--out", "bare")):
        assert f"{floor}. Name a folder that has them with --assets" in cli(*command).stderr
    assert cli("dataset", "import", "rig", "--out", "out", "--assets", "checkout").exit_code == 0
    assert cli("dataset", "validate", "out").exit_code == 0
    assert "no such folder" in cli("take", "replay", folder, "--assets", "nowhere").stderr


def test_an_unreadable_take_is_named_and_the_rest_are_imported(cli, takes, record):
    broken, whole = (record(take, real=True) for take in takes)
    video = broken / "cam2.mp4"
    video.write_bytes(video.read_bytes()[:5000])
    result = cli("dataset", "import", "rig", "--json")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["takes"]) == (1, [{"name": whole.name}])
    assert "cam2.mp4: damaged or cut off" in document["unreadable"][broken.name]
    assert cli("dataset", "validate", "latest").exit_code == 0
    (broken / "vectors.h5").write_text("not HDF5")
    listed = json.loads(cli("dataset", "inspect", "rig", "--json").stdout)["takes"]
    assert [take["problems"] for take in listed] == [["unreadable"], []]


@pytest.mark.parametrize("file", ["cam1.mp4", "depth.h5"])
def test_a_link_out_of_the_folder_is_not_followed(cli, record, tmp_path, file):
    folder = record(real=True, depth=True)
    (folder / file).symlink_to(shutil.move(folder / file, tmp_path / file))
    result = cli("dataset", "import", "rig", "--out", "out")
    assert (result.exit_code, "leads outside" in result.stderr) == (1, True)
    assert not (tmp_path / "out").exists()


def test_force_replaces_a_dataset_only_with_a_finished_one(cli, record, dataset, tmp_path):
    folder, command = record(real=True), ("dataset", "import", "rig", "--out")
    (folder / "cam1.mp4").unlink()
    assert "--force" in cli(*command, dataset.path).stderr
    assert "cam1.mp4: the file is missing" in cli(*command, dataset.path, "--force").stderr
    assert "would replace the source" in cli(*command, tmp_path, "--force").stderr
    assert len(dataset.take_names()) == 2
    assert cli(*command, dataset.path, "--force", "--no-video").exit_code == 0
    assert (dataset.take_names(), dataset.metadata().name) == ([folder.name], "pinches")
    assert list(dataset.path.parent.iterdir()) == [dataset.path]


@pytest.mark.parametrize("query", ["nowhere", "~nobody/x", "x" * 300, ""])
def test_a_source_that_is_not_there_is_one_message(cli, query):
    assert "No dataset matching" in cli("dataset", "import", query).stderr
