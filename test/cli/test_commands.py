"""The commands that work on a dataset, on real collected takes."""

import json
import signal

import h5py
import numpy as np
import pytest
from PIL import Image

from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import probe
from graph import find_executable


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_collect_writes_scripted_takes_with_videos(collected):
    metadata = collected.metadata()
    assert (metadata.kind, metadata.status, metadata.provenance["seed"]) == (
        "scripted",
        "complete",
        0,
    )
    assert [take.source for take in metadata.takes] == ["scripted"] * 2
    video = probe(collected.take_folder(metadata.takes[0].name) / "cam2.mp4")
    assert (video.codec, video.fps, video.size) == ("h264", 30, (160, 90))


def test_collect_replaces_a_dataset_only_with_force_and_repeats_its_seed(cli, dataset, short_task):
    before = dataset.read(dataset.take_names()[0])
    command = ("dataset", "collect", short_task, "--takes", 1, "--no-video", "--out", dataset.path)
    assert "--force" in cli(*command).stderr
    assert "no layout 'huge'" in cli(*command, "--force", "--layout", "huge").stderr
    assert len(dataset.take_names()) == 2
    assert json.loads(cli(*command, "--force", "--json").stdout)["successes"] == 1
    (after,) = map(dataset.read, dataset.take_names())
    assert not after.cameras
    assert np.array_equal(after.sim.state.qpos, before.sim.state.qpos)


def test_force_never_removes_what_is_not_a_dataset(cli, tmp_path, short_task):
    (tmp_path / "thesis.tex").write_text("years of work")
    result = cli("dataset", "collect", short_task, "--takes", 1, "--out", tmp_path, "--force")
    assert (result.exit_code, (tmp_path / "thesis.tex").exists()) == (1, True)
    assert "is not a dataset" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
@pytest.mark.slow
def test_an_interrupted_collection_keeps_its_finished_takes(graph, cli, short_task, number):
    dataset = DatasetReader(graph.folder / "out")
    options = ("--takes", 1000, "--no-video", "--out", dataset.path)
    process = graph.run(find_executable("demoforge"), "dataset", "collect", short_task, *options)
    graph.until(dataset.take_names, "a first take")
    assert process.stop(number) == 130
    assert "Traceback" not in process.output
    assert dataset.metadata().status == "interrupted"
    assert cli("dataset", "validate", dataset.path).exit_code == 0


@pytest.mark.parametrize("verb", ["render", "merge", "import"])
def test_a_new_dataset_cannot_go_inside_its_source(cli, dataset, collected, verb):
    sources = [dataset.path, collected.path] if verb == "merge" else [dataset.path]
    result = cli("dataset", verb, *sources, "--out", dataset.path / "more")
    assert (result.exit_code, "is inside" in result.stderr) == (1, True)
    assert not (dataset.path / "more").exists()


def test_list_and_inspect_tell_the_same_in_text_and_json(cli, dataset):
    (listed,) = json.loads(cli("dataset", "list", "--json").stdout)
    assert (listed["name"], listed["status"]) == ("pinches", "complete")
    assert listed["counts"] == {"takes": 2}
    assert "pinches" in cli("dataset", "list").stdout
    inspected = json.loads(cli("dataset", "inspect", "pin", "--json").stdout)
    assert [take["name"] for take in inspected["takes"]] == dataset.take_names()
    assert inspected["counts"]["kept"] == 2
    assert all(name in cli("dataset", "inspect").stdout for name in dataset.take_names())


def test_an_unknown_dataset_is_one_line_that_lists_those_there_are(graph, dataset):
    process = graph.run(find_executable("demoforge"), "dataset", "validate", "nope")
    assert process.wait() == 1
    assert process.output == "Error: No dataset matching 'nope'. There are: pinches.\n"


def test_replay_check_fails_a_take_whose_poses_disagree_with_its_state(cli, dataset):
    assert "max 0.00 mm" in cli("take", "replay", "take_01", "--check").stdout
    with h5py.File(dataset.take_folder(dataset.take_names()[0]) / "vectors.h5", "r+") as file:
        file["sim_object_poses/pot_x"][7] += 0.002
    result = cli("take", "replay", "take_01", "--check")
    assert (result.exit_code, "max 2.00 mm" in result.stdout) == (1, True)


def test_replay_renders_every_nth_frame_and_overwrites_nothing(cli, dataset, tmp_path):
    command = ("take", "replay", "latest", "--render", "cam2", "--every", 40, "--out", "frames")
    assert cli(*command).exit_code == 0
    images = sorted((tmp_path / "frames").iterdir())
    assert [image.name for image in images[:2]] == ["cam2_000000.png", "cam2_000040.png"]
    assert Image.open(images[0]).size == (160, 90)
    assert "--force" in cli(*command).stderr
    assert "Cameras: cam1, cam2" in cli("take", "replay", "latest", "--render", "cam9").stderr


@pytest.mark.parametrize("options", [("--check", "--viewer"), ("cam1",), ("--every", 0)])
def test_wrong_usage_exits_2(cli, options):
    assert cli("take", "replay", "latest", *options).exit_code == 2
