"""A few faults of the campaign in `bench/`, and `dataset recover` on what they leave."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bag_reader import read_bag
from campaign import Fault, Verdicts, run_round
from demoforge_data.checks import validate
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import DatasetReader
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.folders import BagFolders
from demoforge_record.take_builder.open_bags import close_open_bags

pytestmark = pytest.mark.slow

FAULTS = (
    Fault("disk", after_s=0.2, lasts_s=2),
    Fault("mute", lasts_s=1.2),
    Fault("unplug", lasts_s=0.1),
    Fault("kill", "recorder", after_s=1.5),
    Fault("rival", "metadata_writer", lasts_s=0.2),
    Fault("kill", "all", after_stop=True),
)


@pytest.fixture(scope="module")
def played(tmp_path_factory, short_task):
    return run_round(tmp_path_factory.mktemp("crashes"), short_task, FAULTS)


@pytest.fixture
def copy(played, tmp_path):
    return DatasetReader(shutil.copytree(played.dataset.path, tmp_path / "data"))


def test_no_finished_take_is_lost_and_no_invalid_one_passes(played):
    verdicts = played.judge(Verdicts())
    assert (verdicts.failures, verdicts.finished) == ([], 5)
    assert verdicts.invalid >= 4
    assert played.dataset.metadata().status == "complete"


def test_a_silent_leader_is_named_in_time_and_holds_the_arm(played):
    assert "the leader went silent" in played.trials[1].said
    problems = played.dataset.meta(played.trials[1].take).problems
    assert any(text.startswith("damaged: the leader went silent") for text in problems)
    for trial in played.trials[1:3]:
        arm = played.dataset.read(trial.take).arms["arm"]
        held = arm.control.engaged[5:].argmin() + 5
        assert held > 5
        assert (arm.command.position[held + 1 :] == arm.command.position[-1]).all()


def test_the_open_take_comes_back_rejected_with_a_whole_bag(played):
    name = played.trials[3].take
    said = played.report[name]
    assert (said["outcome"], said["verdict"]) == ("partial", "reject")
    assert any("last second" in text for text in said["lost"])
    assert next(read_bag(played.dataset.path / "bags" / name))
    assert not BagFolders(played.dataset.path).open()


def test_recover_rebuilds_the_metadata_and_a_damaged_take_and_names_an_empty_bag(played, copy, cli):
    name = played.trials[0].take
    (copy.path / "metadata.json").write_text('{"format_v')
    (copy.take_folder(name) / "vectors.h5").write_bytes(b"cut")
    (copy.path / "bags/open/take_09_20261225_101512").mkdir(parents=True)
    result = cli("dataset", "recover", copy.path, "--no-video", "--json")
    outcomes = {take["name"]: take["outcome"] for take in json.loads(result.stdout)["takes"]}
    assert (outcomes.pop("take_09_20261225_101512"), list(outcomes)) == ("lost", [name])
    assert (copy.metadata().task, copy.take_names()) == ("pinch", played.dataset.take_names())
    assert not [
        f for f in validate(copy, decode=False).issues if f.check in ("unreadable", "metadata")
    ]
    assert BagFolders(copy.path).last_index() == 9


def test_recover_names_what_it_cannot_rebuild_and_keeps_a_late_rejection(played, copy, cli):
    cut, gone, rejected = (trial.take for trial in played.trials[:3])
    (copy.take_folder(cut) / "vectors.h5").write_bytes(b"cut")
    (file,) = copy.path.glob(f"bags/{cut}/*.mcap")
    file.write_bytes(file.read_bytes()[:-100])
    for folder in ("takes", "bags"):
        shutil.rmtree(copy.path / folder / gone)
    BagFolders(copy.path).reject(rejected)
    result = cli("dataset", "recover", copy.path, "--no-video", "--json")
    outcomes = {take["name"]: take["outcome"] for take in json.loads(result.stdout)["takes"]}
    assert outcomes == {cut: "partial", gone: "lost"}
    assert copy.meta(rejected).verdict == "reject"


def test_recover_leaves_a_dataset_that_is_being_written(copy, cli):
    with BagFolders(copy.path).lock():
        assert "a recorder is writing" in cli("dataset", "recover", copy.path).stderr
    with DatasetOwner(copy.path, "pinch", "teleop"):
        assert "another process" in cli("dataset", "recover", copy.path).stderr


def records(bag):
    return [(r.topic, r.received_ns, r.data) for r in bag.records(bag.types)]


@settings(max_examples=20)
@given(st.floats(0, 1), st.sampled_from([b"", bytes(4096)]), st.booleans())
def test_a_bag_cut_anywhere_keeps_all_that_was_written(
    played, tmp_path_factory, share, zeros, again
):
    """A power cut leaves zeros, and the recovery may itself have been cut short before."""
    name, folder = played.trials[4].take, tmp_path_factory.mktemp("cut")
    whole, folders = played.dataset.path / "bags" / name, BagFolders(folder)
    content = (whole / f"{name}_0.mcap").read_bytes()
    (cut := folders.prepare(name)).mkdir()
    (cut / f"{name}_0.mcap").write_bytes(left := content[: round(share * len(content))] + zeros)
    with DatasetOwner(folder, "pinch", "teleop") as owner:
        (closed,) = close_open_bags(owner)
        if again and folders.finished():
            (cut := folders.prepare(name)).mkdir()
            (cut / f"{name}_0.mcap").write_bytes(left)
            assert list(close_open_bags(owner)) == [closed]
    assert not folders.open()
    if closed.outcome == "lost":
        assert (folder / "bags/damaged" / name / f"{name}_0.mcap").read_bytes() == left
        return
    kept, truth = records(Bag(folders.place(name))), records(Bag(whole))
    assert kept == truth[: len(kept)]
    places = [record.place for record in Bag(whole).records(Bag(whole).types)]
    last_chunk = max(place for place in places if place <= len(left) - len(zeros))
    assert len(kept) >= places.index(last_chunk)
    assert (owner.dataset.annotation(name).verdict == "reject") == (closed.outcome == "cut off")
