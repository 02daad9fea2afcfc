"""Isaac Sim's episodes: writing them, reading them, and replaying their poses by name."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import h5py
import mujoco
import numpy as np
import pytest
import yaml
from PIL import Image

from demoforge_core.config.installed_files import find_config
from demoforge_core.geometry.poses import unflatten
from demoforge_core.streams.series import Channel
from demoforge_core.streams.tracked_input import AXES, BUTTONS, Controls, TrackedPose
from demoforge_core.task.description import load_task
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.vectors.layout import POSE
from demoforge_formats.isaac_episodes.manifest import POSED
from demoforge_formats.isaac_episodes.pose_replay import PoseReplay
from demoforge_formats.isaac_episodes.prims import Prims
from demoforge_formats.isaac_episodes.reader import EpisodeFile
from demoforge_record.playback import read_recording
from demoforge_sim.rendering.renderer import place
from made_takes import made_dataset, made_take
from rig_takes import write_rig_take

REAL = Path(__file__).parents[3] / "shared/data/isaacsim/episode_floating_xarm_dex3.hdf5"
needs_isaac = pytest.mark.skipif(not REAL.exists(), reason=f"{REAL.name} is absent")
FIRST = "episodes/episode_00000"
CARROT = f"{FIRST}/state/carrot/position"


def succeeded(result):
    assert result.exit_code == 0, result.stderr
    return result


def document(result):
    return json.loads(result.stdout)


def convert(cli, dataset, out, *options):
    return cli("dataset", "convert", dataset.path, "--to", "episodes", "--out", out, *options)


def tracks_of(path):
    with h5py.File(path) as file:
        return {track["group"]: track for track in json.loads(file["manifest/tracks"][()])}


def put(file, name, values):
    del file[name]
    file[name] = values


def restate(file, part, change):
    put(file, name := f"manifest/{part}", json.dumps(change(json.loads(file[name][()]))))


def with_channels(collected, path, *channels):
    takes = [collected.read(name).without_video() for name in collected.take_names()]
    made = [replace(take, channels=each) for take, each in zip(takes, channels, strict=False)]
    dataset = made_dataset(path, made)
    shutil.copytree(collected.path / "assets", path / "assets", dirs_exist_ok=True)
    return dataset


@pytest.fixture(scope="module")
def exported(cli, collected, tmp_path_factory):
    succeeded(convert(cli, collected, out := tmp_path_factory.mktemp("episodes") / "pinches.hdf5"))
    return out


@pytest.fixture(scope="module")
def imported(cli, exported):
    succeeded(cli("dataset", "import", exported, "--out", out := exported.with_name("back")))
    return DatasetReader(out)


@pytest.fixture
def copy(exported, tmp_path):
    return Path(shutil.copy(exported, tmp_path))


def test_the_export_has_the_recorders_layout_and_the_takes_poses(collected, exported):
    take, tracks = collected.read(collected.take_names()[0]), tracks_of(exported)
    assert {group: track["type"] for group, track in tracks.items()} == {
        "meta/time": "sim_time",
        "state/arm": "articulation",
        **{f"state/{name}": "rigid_body" for name in take.objects},
        **{f"cameras/{name}": "camera" for name in take.cameras},
    }
    with h5py.File(exported) as file:
        assert (file.attrs["schema_version"], file.attrs["num_episodes"]) == (2, 2)
        episode, frames = file[FIRST], len(take.cameras["cam1"])
        assert (episode.attrs["num_frames"], episode.attrs["success"]) == (frames, True)
        links = episode["state/arm/orientations"]
        assert links.shape == (frames, len(tracks["state/arm"]["link_paths"]), 4)
        assert (links.dtype, links.attrs["quaternion_order"]) == (np.float32, "wxyz")
        carrot = take.objects["carrot"].values
        assert np.allclose(file[CARROT], carrot[:, :3], atol=1e-4)
        alike = np.sum(episode["state/carrot/orientation"] * carrot[:, [6, 3, 4, 5]], axis=1)
        assert np.allclose(abs(alike), 1, atol=1e-5)
        for name, meta in take.meta.cameras.items():
            camera = {key: array[0] for key, array in episode[f"cameras/{name}"].items()}
            assert tracks[f"cameras/{name}"]["resolution"] == [meta.width, meta.height]
            focal = camera["focal_length"]
            assert focal / camera["horizontal_aperture"] * meta.width == pytest.approx(meta.fx)
            assert focal / camera["vertical_aperture"] * meta.height == pytest.approx(meta.fy)
            pose = np.r_[camera["position"], np.roll(camera["orientation"], -1)]
            assert np.allclose(unflatten(pose), unflatten(np.array(meta.pose_at_start)), atol=1e-6)


def test_an_export_validates_and_comes_back_with_its_labels(cli, collected, exported, imported):
    assert document(succeeded(cli("dataset", "validate", exported, "--json")))["warnings"] == []
    succeeded(cli("dataset", "validate", imported.path))
    before, after = (each.read(each.take_names()[1]).meta for each in (collected, imported))
    for key in ("task", "robot", "instruction", "task_success_at_stop", "layout_seed"):
        assert getattr(after, key) == getattr(before, key)
    assert after.notes == f"exported from {before.take_name}, a scripted take"
    assert abs((after.started_at - before.started_at).total_seconds()) < 1e-3


def test_an_imported_episode_exports_as_it_was(cli, exported, imported, tmp_path):
    succeeded(convert(cli, imported, again := tmp_path / "again.hdf5"))
    assert tracks_of(again) == tracks_of(exported)
    with h5py.File(exported) as before, h5py.File(again) as after:
        for group in tracks_of(again):
            for key, array in before[FIRST][group].items():
                assert np.array_equal(after[FIRST][group][key], array), (group, key)


def test_the_poses_give_the_pictures_of_the_state(
    cli, collected, exported, imported, short_task, tmp_path
):
    by_name = ["--task", short_task, "--strict"]
    sources = {
        "state": [collected.take_folder(collected.take_names()[1])],
        "file": [exported, "--episode", 1, *by_name],
        "take": [imported.take_folder(imported.take_names()[1]), *by_name],
    }
    pictures = {}
    for name, words in sources.items():
        out = tmp_path / name
        result = cli("take", "replay", *words, "--render", "--every", 25, "--out", out)
        assert "Warning" not in succeeded(result).stderr
        pictures[name] = {p.name: np.asarray(Image.open(p), float) for p in out.iterdir()}
    state = pictures.pop("state")
    assert abs(state["cam2_000000.png"] - state["cam2_000025.png"]).mean() > 2
    for replayed in pictures.values():
        assert replayed.keys() == state.keys()
        # The format's float32 may move an edge across a pixel's centre.
        assert max(abs(replayed[name] - state[name]).mean() for name in state) < 0.1


def test_a_recorded_camera_zooms_between_frames(exported, short_task, tmp_path):
    recorded = EpisodeFile.open(exported).read("episode_00000", POSED)
    camera = next(Prims.of(data) for data in recorded.tracks if data.track.name == "cam1")
    camera.lens[1:, 0] *= 2
    player = PoseReplay(recorded.t, [camera], load_task(short_task))
    wide, narrow, fresh = (
        np.asarray(Image.open(path), float)
        for frames in (range(2), range(1, 2))
        for path in player.render(["cam1"], frames, tmp_path)
    )
    assert abs(narrow - wide).mean() > 2
    assert np.array_equal(narrow, fresh)


def test_the_reference_rigs_takes_export_given_their_assets(cli, collected, tmp_path):
    take = collected.read(name := collected.take_names()[0])
    rig = DatasetReader(write_rig_take(tmp_path / "rig" / name, take).parent)
    assets = ["--assets", collected.path / "assets"]
    succeeded(convert(cli, rig, out := tmp_path / "rig.hdf5", *assets))
    with h5py.File(out) as file:
        assert np.allclose(file[CARROT][0], take.objects["carrot"].values[0, :3], atol=1e-4)


def test_what_was_not_recorded_rides_on_its_parent(collected, exported, short_task):
    recorded = EpisodeFile.open(exported).read("episode_00000", POSED)
    arm = next(Prims.of(data) for data in recorded.tracks if data.track.name == "arm")
    links = arm.paths.index("/World/arm/wrist_3_link") + 1
    arm = replace(arm, paths=arm.paths[:links], poses=arm.poses[:, :links])
    player = PoseReplay(recorded.t, [arm], load_task(short_task))
    assert "arm/robotiq_2f85/base" in player.unrecorded
    model, state = player.model, collected.read(collected.take_names()[0]).sim.state
    posed, true = mujoco.MjData(model), mujoco.MjData(model)
    player.place(model, posed, 30)
    place(model, true, state.qpos[state.nearest(1.0)])
    gripper = model.geom_bodyid == model.body("arm/robotiq_2f85/base").id
    assert np.allclose(posed.geom_xpos[gripper], true.geom_xpos[gripper], atol=1e-6)
    assert np.allclose(posed.cam_xmat, true.cam_xmat, atol=1e-6)


def test_missing_names_warn_or_if_strict_are_refused(cli, exported, tmp_path):
    result = succeeded(cli("take", "replay", exported, "--task", "stack", "--json"))
    names = document(result)
    assert sorted(names["missing"]) == ["/World/Objects/carrot", "/World/Objects/pot"]
    assert names["bound"]["/World/arm/robotiq_2f85/base"] == "arm/robotiq_2f85/base"
    assert names["unrecorded"] == ["object-green_cube", "object-red_cube"]
    assert "Warning: 2 name(s)" in result.stderr
    strict = ["--task", "stack", "--strict", "--render", "--out", tmp_path / "frames"]
    result = cli("take", "replay", exported, *strict)
    assert (result.exit_code, "/World/Objects/carrot" in result.stderr) == (1, True)
    assert not (tmp_path / "frames").exists()


def test_a_replay_says_what_it_lacks(cli, copy, short_task):
    assert "name a scene for them with --task" in cli("take", "replay", copy).stderr
    assert "no episode 2. Give 0 to 1." in cli("take", "replay", copy, "--episode", 2).stderr
    with h5py.File(copy, "r+") as file:
        file[CARROT][7] = np.nan
    result = cli("take", "replay", copy, "--task", short_task)
    assert "/World/Objects/carrot has no pose in frame 7" in result.stderr


def test_the_tracked_input_plays_from_an_export_and_is_imported(cli, collected, tmp_path):
    t = np.r_[0:10, 45:55] / 30
    poses = np.c_[t, 2 * t, 3 * t, np.tile([0.6, 0, 0, 0.8], (len(t), 1))]
    joy = np.tile([0.25, 0.5, -1, 1, 0, 1, 0, 0], (len(t), 1))
    channels = {
        "input_right_world": Channel(t, poses, POSE),
        "input_right_joy": Channel(t, joy, (*AXES, *BUTTONS)),
    }
    dataset = with_channels(collected, tmp_path / "hands", channels, {})
    result = succeeded(convert(cli, dataset, out := tmp_path / "hands.hdf5", "--json"))
    assert document(result)["warnings"] == ["1 take(s) have no teleop/right, so theirs is zero"]

    recording = read_recording(out)
    hands = [sample for _, sample in recording.samples if isinstance(sample, TrackedPose)]
    assert {part for part, _ in recording.samples} == {"right"}
    assert {hand.frame for hand in hands} == {"world"}
    assert np.allclose([hand.flat for hand in hands[:10]], poses[:10])
    assert recording.dropped >= 20, "the hand was lost for over a second"
    pressed = next(sample for _, sample in recording.samples if isinstance(sample, Controls))
    assert replace(pressed, stamp_ns=0) == Controls(0, 0.25, 0.5, -1, 1, secondary=True)

    succeeded(cli("dataset", "import", out, "--out", tmp_path / "back"))
    back = DatasetReader(tmp_path / "back")
    first, second = (back.read(name).channels for name in back.take_names())
    assert np.allclose(first["input_right_world"].values[:10], poses[:10])
    assert "input_right_world" not in second


def test_channels_become_attributes_if_every_take_has_them(cli, collected, tmp_path):
    lamp = Channel(np.array([0.0, 1.0]), np.array([[0.1, 5], [0.2, 6]]), ("level", "hue"))
    dataset = with_channels(collected, tmp_path / "lit", {"lamp": lamp}, {})
    result = convert(cli, dataset, out := tmp_path / "lit.hdf5")
    assert "only some takes have them: lamp" in result.stderr
    assert "attributes/lamp" not in tracks_of(out)
    out.unlink()
    assert [path.name for path in tmp_path.iterdir()] == ["lit"]
    succeeded(convert(cli, dataset, out, "--take", dataset.take_names()[0]))
    assert tracks_of(out)["attributes/lamp"]["type"] == "usd_attribute"
    succeeded(cli("dataset", "import", out, "--out", tmp_path / "back"))
    back = DatasetReader(tmp_path / "back")
    channel = back.read(back.take_names()[0]).channels["lamp"]
    assert channel.names == lamp.names
    assert np.array_equal(channel.values[[29, 30]], lamp.values)


def test_settings_and_trims_apply(cli, dataset, tmp_path):
    name = dataset.take_names()[0]
    succeeded(cli("dataset", "mark", dataset.path, "--take", name, "--trim", "0.45:1.05"))
    config = tmp_path / "slow.yaml"
    config.write_text("{rate_hz: 10, cameras: {cam2: wrist}, size: 64x64, extra: [gripper]}")
    succeeded(convert(cli, dataset, out := tmp_path / "slow.hdf5", "--config", config))
    tracks = tracks_of(out)
    assert "cameras/cam1" not in tracks
    assert tracks["cameras/wrist"]["resolution"] == [64, 64]
    with h5py.File(out) as file:
        assert np.allclose(file[f"{FIRST}/meta/time/sim_time"], np.arange(5, 11) / 10)
        assert file[f"{FIRST}/attributes/gripper/value"].shape == (6,)


def test_an_export_refuses_what_it_cannot_hold_or_replace(cli, collected, copy, tmp_path):
    new = tmp_path / "new.hdf5"
    assert "Leave `action` out" in convert(cli, collected, new, "--action", "joints").stderr
    unposed = made_dataset(tmp_path / "made", [made_take(1)])
    assert "neither simulator state nor world poses" in convert(cli, unposed, new).stderr
    assert not new.exists()
    assert "replace it with --force" in convert(cli, collected, copy).stderr
    succeeded(convert(cli, collected, copy, "--force"))
    with h5py.File(copy, "r+") as file:
        put(file, "manifest/session", "{}")
    assert "even --force leaves it" in convert(cli, collected, copy, "--force").stderr


def grow(file, rows):
    del file[CARROT]
    file.create_dataset(CARROT, (rows, 3), "f4", chunks=(1024, 3))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: f.attrs.modify("schema_version", 1), "schema_version is 1"),
        (lambda f: f.pop("manifest/sampling"), "no manifest/sampling"),
        (lambda f: f.pop("episodes"), "no episodes group"),
        (lambda f: put(f, "manifest/tracks", "[{"), "not valid JSON"),
        (lambda f: put(f, "manifest/tracks", [1, 2]), "not one string"),
        (lambda f: restate(f, "tracks", lambda t: t + t[:1]), "two tracks have the group"),
        (lambda f: restate(f, "tracks", lambda t: t[1:]), "none is of type sim_time"),
        (lambda f: put(f, "manifest/coord_conventions", '{"position_units": "cm"}'), "'cm'"),
        (lambda f: put(f, CARROT, h5py.ExternalLink("other.h5", "/")), "link to another file"),
        (lambda f: f.pop(CARROT), "lacks state/carrot/position"),
        (lambda f: put(f, CARROT, np.zeros((9, 2))), "not numbers (N, 3)"),
        (lambda f: put(f, CARROT, f[CARROT][:9]), "state/carrot/position has 9"),
        (lambda f: put(f, CARROT, f[CARROT][:0]), "no frames"),
        (lambda f: put(f, CARROT, f[CARROT][:] * np.nan), "not finite"),
        (lambda f: grow(f, 10**7), "the limit is 1000000"),
        (lambda f: grow(f, 10**11), "larger than the limit"),
        (lambda f: put(f, f"{FIRST}/meta/time/sim_time", [0, np.inf]), "sim_time is inf in row 1"),
        (lambda f: f[FIRST].attrs.modify("started_at", "noon"), "'noon', is not a date"),
        (lambda f: f[FIRST].attrs.pop("num_frames"), "never ended"),
        (lambda f: f.attrs.modify("num_episodes", 3), "num_episodes says 3"),
    ],
)
def test_damage_is_named(cli, copy, damage, message):
    with h5py.File(copy, "r+") as file:
        damage(file)
    result = cli("dataset", "validate", copy)
    assert result.exit_code == 1
    assert message in result.stdout + result.stderr


def test_a_cut_off_file_is_refused(cli, copy):
    copy.write_bytes(copy.read_bytes()[:20_000])
    for command in (("dataset", "inspect"), ("take", "replay")):
        assert f"{copy}: damaged or cut off" in cli(*command, copy).stderr


def test_import_goes_on_past_a_damaged_episode_and_an_unknown_track(cli, copy, tmp_path):
    with h5py.File(copy, "r+") as file:
        del file[CARROT]
        restate(file, "tracks", lambda tracks: [*tracks, {"type": "lidar", "group": "scan"}])
    result = cli("dataset", "import", copy, "--out", tmp_path / "half", "--json")
    report = document(result)
    assert (result.exit_code, len(report["takes"])) == (1, 1)
    assert list(report["unreadable"]) == ["episode_00000"]
    assert report["warnings"] == ["A take has no place for: scan (lidar)."]


@needs_isaac
def test_isaac_sims_own_file_is_inspected_validated_and_imported(cli, tmp_path):
    summary = document(succeeded(cli("dataset", "inspect", REAL, "--json")))
    assert (summary["format"], summary["tracks"]["articulation"]) == ("episodes", 4)
    assert summary["duration_s"] == pytest.approx(222 / 60)
    succeeded(cli("dataset", "validate", REAL))
    succeeded(cli("dataset", "import", REAL, "--out", tmp_path / "real"))
    dataset = DatasetReader(tmp_path / "real")
    take = dataset.read(dataset.take_names()[0])
    assert (take.meta.sample_rate_hz, len(take.objects)) == (60, 6)
    with h5py.File(REAL) as file:
        episode = file[FIRST]
        bottle = episode["state/_06_mustard_bottle/orientation"][:]
        assert np.array_equal(take.objects["x06_mustard_bottle"].values[:, 6], bottle[:, 0])
        links = take.channels["links_root_joint"]
        palm = links.values[:, links.names.index("dex3_1_r__right_hand_palm_link_z")]
        assert np.array_equal(palm, episode["state/root_joint/positions"][:, 1, 2])
        trigger = take.channels["input_right_joy"].values[:, 0]
        assert np.array_equal(trigger, episode["teleop/right/trigger"])


@needs_isaac
def test_our_arrays_are_stored_as_isaac_sims_are(exported):
    pairs = {"meta/time": "meta/time", "state/arm": "state/root_joint"}
    pairs["state/carrot"] = "state/_06_mustard_bottle"

    def forms(group):
        return {key: (array.dtype, array.ndim, dict(array.attrs)) for key, array in group.items()}

    with h5py.File(exported) as ours, h5py.File(REAL) as real:
        assert set(real.attrs) <= set(ours.attrs)
        assert set(real[FIRST].attrs) <= set(ours[FIRST].attrs)
        assert real["manifest/coord_conventions"][()] == ours["manifest/coord_conventions"][()]
        for our, their in pairs.items():
            assert forms(ours[FIRST][our]) == forms(real[FIRST][their])
            assert tracks_of(exported)[our].keys() == tracks_of(REAL)[their].keys()


@needs_isaac
def test_isaac_sims_own_file_moves_an_object_of_the_same_name(cli, tmp_path):
    assert "none of its names" in cli("take", "replay", REAL, "--task", "stack").stderr
    stack = find_config("task", "stack")
    task = yaml.safe_load(stack.read_text().replace("red_cube", "x06_mustard_bottle"))
    task.pop("floor", None)
    (path := tmp_path / "bottle.yaml").write_text(yaml.safe_dump(task))
    names = document(succeeded(cli("take", "replay", REAL, "--task", path, "--json")))
    bottle = "/World/teleop_env/teleop_assets/Assets/_06_mustard_bottle"
    assert names["bound"] == {bottle: "object-x06_mustard_bottle"}
