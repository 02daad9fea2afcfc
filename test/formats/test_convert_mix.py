"""Several datasets in one export."""

import json
from collections import Counter
from dataclasses import replace

import av
import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest

import demoforge
import numbered_images
import so_arm_files as so
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.repeats import count_repeats
from demoforge_formats.lerobot import video_writer
from numbered_takes import make_take, with_arm, write_dataset


def real_take(number, **options):
    """Like a real arm's, it knows of no object and no velocity."""
    take = make_take(number, 11, **options)
    joints = replace(take.arms["arm"].joints, velocity=None)
    return replace(with_arm(take, joints=joints), objects={})


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mix")
    simulated = [make_take(n, 11, simulated=True, task="stacking") for n in range(3, 9)]
    return [
        write_dataset(folder / "real:0.5", [real_take(1), real_take(2)]).path,
        write_dataset(folder / "sim", simulated).path,
    ]


def test_repeats_meet_the_shares_and_drop_nothing():
    rng = np.random.default_rng(0)
    for _ in range(50):
        lengths = [rng.integers(100, 400, rng.integers(5, 200)) for _ in range(3)]
        shares = rng.dirichlet([3, 3, 3])
        counts = count_repeats(lengths, shares)
        rows = np.array([np.dot(*each) for each in zip(lengths, counts, strict=True)])
        np.testing.assert_allclose(rows / rows.sum(), shares, atol=0.025)
        assert all(min(each) >= 1 and max(each) - min(each) <= 1 for each in counts)
    assert count_repeats([[10], [10]], [0.6, 0.4]) == [[3], [2]]


def test_lerobot_repeats_episodes_that_were_encoded_once(cli, pair, tmp_path, monkeypatch):
    encode, encoded = video_writer.video_writer, []
    monkeypatch.setattr(video_writer, "video_writer", lambda *a: encoded.append(a) or encode(*a))
    (config := tmp_path / "c.yaml").write_text("cameras: {top: {crop: [0, 0, 160, 80]}}")
    options = "--to", "lerobot", "--config", config, "--out", (out := tmp_path / "mix"), "--json"
    result = cli("dataset", "convert", *pair, "--share", 1, "--share", 1, *options)
    assert result.exit_code == 0, result.stderr
    counts = [
        (d["takes"], d["episodes"], d["share"]) for d in json.loads(result.stdout)["datasets"]
    ]
    assert (counts, len(encoded)) == ([(2, 6, 0.5), (6, 6, 0.5)], 8)

    listed = pq.read_table(next(out.glob("meta/episodes/*/*"))).to_pylist()
    origins = Counter((each["source_dataset"], each["simulated"]) for each in listed)
    assert origins == {("real:0.5", False): 6, ("sim", True): 6}
    with av.open(next(out.glob("videos/*/*/*"))) as video:
        shown = [numbered_images.read(f.to_ndarray(format="rgb24")) for f in video.decode()]
    for each, take in zip(listed, [1, 1, 1, 2, 2, 2, *range(3, 9)], strict=True):
        first = round(each["videos/observation.images.top/from_timestamp"] * 30)
        assert shown[first : first + 11] == [(take, frame) for frame in range(11)]
    assert json.loads((out / "meta/demoforge.json").read_text())["task"] == "stacking"

    again = DatasetReader(demoforge.import_dataset(out, video=False, out=tmp_path / "again").path)
    assert [again.meta(name).simulated for name in again.take_names()] == [False] * 6 + [True] * 6


def test_without_shares_each_take_is_written_once_with_the_extras_that_all_have(pair, tmp_path):
    result = demoforge.convert(pair, to="groot", video=False, out=tmp_path / "mix")
    lines = (result.path / "meta/episodes.jsonl").read_text().splitlines()
    assert [json.loads(line)["simulated"] for line in lines] == [False] * 2 + [True] * 6
    assert "only some takes have them: objects" in result.warnings[0]


@pytest.mark.parametrize("to", ["robomimic", "isaaclab"])
def test_hdf5_keeps_a_takes_repeats_on_one_side_of_the_split(pair, tmp_path, to):
    (config := tmp_path / "c.yaml").write_text("{valid_share: 0.5, size: 16x16}")
    result = demoforge.convert(pair, shares=[2, 1], to=to, config=config, out=tmp_path / "m.hdf5")
    with h5py.File(result.path) as file:
        train, valid = (
            Counter(result.takes[int(name[5:])] for name in file[f"mask/{mask}"])
            for mask in ("train", "valid")
        )
        demos = list(file["data"].values())
        assert [demo.attrs["simulated"] for demo in demos] == [False] * 12 + [True] * 6
        assert demos[5].attrs["source_dataset"] == "real:0.5"
        assert len({tuple(demo["obs"]) for demo in demos}) == 1
        assert file["data"].attrs["total"] == sum(len(demo["actions"]) for demo in demos)
    assert train.keys().isdisjoint(valid)
    assert sorted(train.values()) == sorted(valid.values()) == [1, 1, 1, 6]
    assert len(demoforge.import_dataset(result.path, video=False, out=tmp_path / "b").takes) == 18


@pytest.mark.slow
def test_isaac_sims_episodes_are_repeated_and_labelled(pair, tmp_path):
    other = write_dataset(tmp_path / "sim", [make_take(1, 11, cameras=())]).path
    result = demoforge.convert(
        [other, pair[1]], shares=[1, 2], to="episodes", out=tmp_path / "e.hdf5"
    )
    with h5py.File(result.path) as file:
        stated = [json.loads(each.attrs["user_metadata"]) for each in file["episodes"].values()]
    origins = [
        (each["demoforge"]["source_dataset"], each["demoforge"]["simulated"]) for each in stated
    ]
    assert origins == [("sim", False)] * 3 + [("sim_2", True)] * 6


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"cameras": ("front",)}, "cameras: front .*, against top.*camera_names"),
        ({"arms": {"arm": 5}}, "columns for arm"),
        ({"robot": "ur5e"}, "joints of ur5e, and that one those of franka.*--action tool_pose"),
    ],
)
def test_datasets_that_do_not_fit_are_named(tmp_path, changes, words):
    one = write_dataset(tmp_path / "one", [real_take(1, robot="franka")]).path
    other = write_dataset(tmp_path / "other", [real_take(2, **changes)]).path
    with pytest.raises(DemoforgeError, match=f"other does not go with .*one, .*{words}"):
        demoforge.convert([one, other], to="lerobot", out=tmp_path / "mix")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["one", "other"]


@pytest.mark.slow
def test_unknown_units_and_other_rates_are_not_mixed_and_cameras_can_be_renamed(tmp_path):
    (mapping := tmp_path / "m.yaml").write_text(
        "{arms: {arm: {joints: deg, gripper: {open: 100, closed: 0}}}, camera_names: {top: front}}"
    )
    unknown, known = [], []
    for fps in (20, 30):
        source = so.write_recording(tmp_path / f"at{fps}", so.in_degrees, 1, camera="h264", fps=fps)
        unknown.append(demoforge.import_dataset(source, out=tmp_path / f"unknown{fps}").path)
        out = tmp_path / f"known{fps}"
        known.append(demoforge.import_dataset(unknown[-1], mapping=mapping, out=out).path)
    with pytest.raises(DemoforgeError, match="unknown20 cannot be exported with another dataset"):
        demoforge.convert(unknown, to="lerobot", out=tmp_path / "mix")
    with pytest.raises(DemoforgeError, match=r"30 Hz, against 20 Hz.*rate_hz"):
        demoforge.convert(known, to="lerobot", out=tmp_path / "mix")
    (config := tmp_path / "c.yaml").write_text("rate_hz: 10")
    result = demoforge.convert(known, to="lerobot", config=config, out=tmp_path / "mix")
    assert [path.name for path in (result.path / "videos").iterdir()] == [
        "observation.images.front"
    ]


@pytest.mark.parametrize(
    ("shares", "words"),
    [
        ([0.3], r"2 dataset\(s\) and 1 share"),
        ([0, 1], "not above 0"),
        ([float("nan"), 1], "not above 0"),
        ([1, 1e-6], "repeated 3000000 times"),
    ],
)
def test_shares_that_cannot_be_met_are_refused(pair, tmp_path, shares, words):
    with pytest.raises(DemoforgeError, match=words):
        demoforge.convert(pair, shares=shares, to="lerobot", out=tmp_path / "mix")


def test_a_dataset_is_given_once(pair, tmp_path):
    with pytest.raises(DemoforgeError, match="given twice"):
        demoforge.convert([pair[0], f"{pair[0]}/."], to="lerobot", out=tmp_path / "mix")
