"""`dataset recover` and `dataset prune`, on a recorded dataset whose first take has its bag."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import probe
from demoforge_record.take_builder import rebuild

RELEASED = Path(__file__).parents[1] / "released" / "format-1"
BAGGED, BAGLESS = "take_01_20261226_093454", "take_02_20261226_093505"


@pytest.fixture
def recorded(tmp_path):
    return DatasetReader(shutil.copytree(RELEASED, tmp_path / "recorded"))


@pytest.fixture
def recover(cli):
    def run(dataset, *options):
        result = cli("dataset", "recover", dataset.path, "--json", *options)
        takes = json.loads(result.stdout)["takes"]
        return result.exit_code, {take["name"]: take for take in takes}

    return run


@pytest.fixture
def failing_renderer(monkeypatch):
    build_take = rebuild.build_take

    def build(dataset, rig, take, video_size):
        if video_size:
            raise DemoforgeError("the renderer failed.")
        return build_take(dataset, rig, take, None)

    monkeypatch.setattr(rebuild, "build_take", build)


def cut_bag(dataset):
    (file,) = dataset.path.glob("bags/take_*/*.mcap")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])


def outcomes(takes):
    return {name: take["outcome"] for name, take in takes.items()}


def test_prune_removes_the_bag_of_a_sound_take(recorded, cli):
    report = json.loads(cli("dataset", "prune", recorded.path, "--json").stdout)
    assert (report["removed"], report["kept"]) == ([BAGGED], {})
    assert not any((recorded.path / "bags").iterdir())


@pytest.mark.parametrize("hiding", [("--trim", "0.2:"), ("--reject",)])
def test_prune_keeps_the_bag_of_a_take_whose_damage_a_mark_hides(recorded, cli, hiding):
    with h5py.File(recorded.take_file(BAGGED, "vectors.h5"), "r+") as file:
        file["ur_joint_states/q1"][2] = np.nan
    assert cli("dataset", "mark", recorded.path, "--take", 1, *hiding).exit_code == 0
    assert cli("dataset", "validate", recorded.path).exit_code == 0
    report = json.loads(cli("dataset", "prune", recorded.path, "--json").stdout)
    assert report["removed"] == []
    assert "not finite" in report["kept"][BAGGED]
    assert (recorded.path / "bags" / BAGGED).is_dir()


@pytest.mark.parametrize("broken", ["vectors.h5", "front.mp4"])
def test_a_take_that_merge_renumbered_is_rebuilt_from_its_bag(recorded, cli, recover, gl, broken):
    first = DatasetReader(shutil.copytree(RELEASED, recorded.path.with_name("first")))
    shutil.rmtree(first.take_folder(BAGGED))
    shutil.rmtree(first.path / "bags")
    shutil.rmtree(recorded.take_folder(BAGLESS))
    merged = DatasetReader(recorded.path.with_name("merged"))
    assert cli("dataset", "merge", first.path, recorded.path, "--out", merged.path).exit_code == 0
    name = merged.take_names()[-1]
    assert name == "take_03_20261226_093454"
    before = merged.read(name)
    merged.take_file(name, broken).write_bytes(b"cut")

    status, takes = recover(merged)
    assert (status, outcomes(takes)) == (0, {name: "whole"})
    assert [path.name for path in (merged.path / "bags").iterdir()] == [name]
    after = merged.read(name)
    assert (after.meta.take_name, after.meta.take_index) == (name, 3)
    assert after.meta.merged_from == ("" if broken == "vectors.h5" else before.meta.merged_from)
    assert np.array_equal(after.sim.state.qpos, before.sim.state.qpos)
    assert merged.metadata().kind == "merged"
    assert cli("dataset", "validate", merged.path).exit_code == 0
    assert cli("take", "replay", merged.take_folder(name)).exit_code == 0


def test_a_healthy_bag_of_another_take_is_not_filed_as_damaged(recorded, recover):
    stray = recorded.path / "bags" / "take_07_20261226_120000"
    shutil.copytree(recorded.path / "bags" / BAGGED, stray)
    status, takes = recover(recorded)
    assert (status, outcomes(takes)) == (1, {stray.name: "failed"})
    assert BAGGED in takes[stray.name]["lost"][0]
    assert stray.is_dir()


def test_a_broken_video_that_no_bag_can_mend_is_named(recorded, cli, recover):
    cut_bag(recorded)
    for name in (BAGGED, BAGLESS):
        recorded.video(name, "front").write_bytes(b"cut")
    status, takes = recover(recorded)
    assert (status, outcomes(takes)) == (1, {BAGGED: "damaged", BAGLESS: "damaged"})
    assert all(take["lost"][0].startswith("front.mp4: ") for take in takes.values())
    assert takes[BAGGED]["lost"][-1].startswith("its bag is damaged too")
    assert takes[BAGLESS]["lost"][-1] == "it has no bag to be rebuilt from"

    assert cli("dataset", "mark", recorded.path, "--all", "--reject").exit_code == 0
    status, takes = recover(recorded)
    assert (status, len(takes)) == (0, 2)


def test_an_unreadable_take_without_a_bag_exits_1(recorded, recover):
    recorded.take_file(BAGLESS, "vectors.h5").write_bytes(b"cut")
    status, takes = recover(recorded)
    assert (status, outcomes(takes)) == (1, {BAGLESS: "lost"})


def test_a_listed_take_that_is_gone_and_whose_bag_is_unreadable_exits_1(recorded, recover):
    shutil.rmtree(recorded.take_folder(BAGGED))
    (file,) = recorded.path.glob("bags/take_*/*.mcap")
    file.write_bytes(b"not a bag")
    status, takes = recover(recorded)
    assert (status, outcomes(takes)) == (1, {BAGGED: "lost"})


def test_a_take_with_an_intact_video_is_never_rebuilt_without_one(recorded, recover, gl):
    before = probe(recorded.video(BAGGED, "front"))
    recorded.take_file(BAGGED, "vectors.h5").write_bytes(b"cut")
    status, takes = recover(recorded, "--no-video")
    assert (status, outcomes(takes)) == (0, {BAGGED: "whole"})
    assert probe(recorded.video(BAGGED, "front")) == before
    assert list(recorded.read(BAGGED).cameras) == ["front"]


def test_when_rendering_fails_an_intact_video_stays(recorded, recover, failing_renderer):
    video = recorded.video(BAGGED, "front").read_bytes()
    recorded.take_file(BAGGED, "vectors.h5").write_bytes(b"cut")
    status, takes = recover(recorded)
    assert (status, outcomes(takes)) == (1, {BAGGED: "failed"})
    assert recorded.video(BAGGED, "front").read_bytes() == video
    assert not (recorded.path / "bags" / "damaged").exists()


@pytest.mark.parametrize("file", ["front.mp4", "notes.txt"])
def test_a_file_that_the_bag_cannot_make_again_is_kept(recorded, recover, gl, file):
    if file == "notes.txt":
        recorded.take_file(BAGGED, file).write_text("The cube was wet.")
    else:
        cut_bag(recorded)
    content = recorded.take_file(BAGGED, file).read_bytes()
    recorded.take_file(BAGGED, "vectors.h5").write_bytes(b"cut")
    _, takes = recover(recorded)
    kept = f"bags/damaged/{BAGGED}.take"
    assert takes[BAGGED]["lost"][-1] == f"the take's old files are in {kept}"
    assert (recorded.path / kept / file).read_bytes() == content


def test_an_unfinished_merge_is_not_declared_complete(recorded, recover):
    file = recorded.path / "metadata.json"
    unfinished = {"kind": "merged", "status": "interrupted"}
    file.write_text(json.dumps(json.loads(file.read_text()) | unfinished))
    assert recover(recorded) == (0, {})
    assert recorded.metadata().status == "interrupted"
