"""Which takes count as successes, and which of them each command uses."""

import json
import shutil
from dataclasses import replace

import h5py
import pytest

from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.selection import Selection, choose_takes
from demoforge_data.take.annotations import Marks
from demoforge_data.take.vectors import StoredTake
from demoforge_data.take.vectors.writer import restate
from generating import summary

ONE = ("--episodes", 1, "--workers", 1)


@pytest.fixture
def scripted(stacks, tmp_path):
    return DatasetReader(shutil.copytree(stacks.path, tmp_path / "scripted"))


@pytest.fixture
def made(generated, tmp_path):
    return DatasetReader(shutil.copytree(generated.path, tmp_path / "made"))


@pytest.fixture
def mark(cli):
    def mark(dataset, *words):
        result = cli("dataset", "mark", dataset.path, "--take", dataset.take_names()[0], *words)
        assert result.exit_code == 0, result.output
        return result

    return mark


def exported(cli, dataset, out, *words, to="robomimic"):
    result = cli("dataset", "convert", dataset.path, "--to", to, "--out", out, "--json", *words)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("kind", ["scripted", "made"])
def test_a_take_trimmed_to_end_before_the_grasp_is_no_success(cli, mark, request, kind, tmp_path):
    dataset = request.getfixturevalue(kind)
    name = dataset.take_names()[0]
    assert "count as failed" in mark(dataset, "--trim", "0:1").stderr
    assert dataset.metadata().takes[0].success is False
    assert dataset.read(name, lean=True).meta.task_success_at_stop is False

    told = exported(cli, dataset, tmp_path / "out")
    assert (told["skipped"], told["skipped_by_reason"]["failed"]) == ([name], 1)
    assert name in told["warnings"][0]
    exported(cli, dataset, tmp_path / "all", "--include-failed", "--take", name)
    with h5py.File(tmp_path / "all") as file:
        assert not file["data/demo_0/rewards"][:].any()

    mark(dataset, "--trim", "0.2:-0.2")
    assert exported(cli, dataset, tmp_path / "again")["skipped"] == []


def test_a_take_that_was_not_monitored_is_judged_as_the_monitor_did(stacks):
    take = stacks.read(stacks.take_names()[0])
    arm = take.arms["arm"]
    unmonitored = StoredTake.of(replace(take, arms={"arm": replace(arm, control=None)}))
    done_s = arm.control.t[arm.control.success == 0][-1]
    for end_s, expected in ((done_s - 0.1, False), (done_s + 0.1, True)):
        for stored in (StoredTake.of(take), unmonitored):
            assert Marks(end_s=end_s).apply(stored).meta.task_success_at_stop is expected


def test_a_trim_can_drop_the_mishap_that_failed_a_take(stacks):
    stored = stacks.stored(stacks.take_names()[0])
    failed = replace(stored, meta=stored.meta.model_copy(update={"task_success_at_stop": False}))
    assert Marks(start_s=0.5).apply(failed).meta.task_success_at_stop is False
    assert Marks(end_s=stored.meta.duration_s - 0.1).apply(failed).meta.task_success_at_stop is True


@pytest.mark.parametrize(
    ("simulated", "said", "expected"),
    [(False, None, None), (False, True, True), (True, True, False), (True, None, None)],
)
def test_with_no_rule_only_a_real_take_keeps_its_success(generated, simulated, said, expected):
    take = generated.read(generated.take_names()[0])
    meta = take.meta.model_copy(update={"simulated": simulated, "task_success_at_stop": said})
    trimmed = Marks(end_s=1).apply(StoredTake.of(replace(take, meta=meta, sim=None))).meta
    assert (trimmed.task_success_at_stop, trimmed.verdict) == (expected, "keep")


def test_subtasks_follow_a_trim_and_go_if_it_cuts_one_off(cli, mark, made, tmp_path):
    name = made.take_names()[0]
    grasp, rest = made.meta(name).subtasks["arm"]
    mark(made, "--trim", "0.5:-0.1")
    first, last = made.meta(name).subtasks["arm"]
    assert (first.start_s, first.end_s) == (0.5, grasp.end_s)
    assert last.end_s == pytest.approx(rest.end_s - 0.1, abs=1e-5)

    assert "no subtasks" in mark(made, "--trim", f"{grasp.end_s + 0.2}:").stderr
    told = exported(cli, made, tmp_path / "out", "--take", name, to="isaaclab")
    assert "no subtasks" in told["warnings"][0]
    with h5py.File(tmp_path / "out") as file:
        assert "datagen_info" not in file["data/demo_0/obs"]
    mark(made, "--clear")
    assert made.meta(name).subtasks["arm"] == (grasp, rest)


def test_a_boundary_by_hand_that_was_trimmed_off_is_named(cli, mark, scripted, tmp_path):
    assert cli("dataset", "annotate", scripted.path, "--take", 1, "--at", 1).exit_code == 0
    mark(scripted, "--trim", "1.5:")
    result = cli("dataset", "generate", scripted.path, "--out", tmp_path / "out")
    assert "grasp, given by hand at 1.00 s, has been trimmed off" in result.stderr


def test_keeping_a_failed_take_makes_no_command_use_it(cli, mark, scripted, tmp_path):
    failed, good = scripted.take_names()
    restate(scripted.take_file(failed, "vectors.h5"), task_success_at_stop=False)
    mark(scripted, "--keep")
    assert exported(cli, scripted, tmp_path / "export")["skipped"] == [failed]
    told = summary(cli, scripted.path, tmp_path / "out", *ONE)
    assert (told["skipped"], list(told["sources"])) == ([failed], [good])
    trained = cli("train", scripted.path, "--steps", 1, "--out", tmp_path / "policy", "--json")
    assert json.loads(trained.stdout)["counts"]["takes"] == 1
    told = summary(cli, scripted.path, tmp_path / "both", *ONE, "--include-failed")
    assert list(told["sources"]) == [failed, good]


def test_a_source_that_fails_validation_is_refused(cli, scripted, tmp_path):
    name = scripted.take_names()[0]
    with h5py.File(scripted.take_file(name, "vectors.h5"), "r+") as file:
        file["wrench/fx"][50] = float("nan")
    result = cli("dataset", "generate", scripted.path, *ONE, "--out", tmp_path / "out")
    assert (result.exit_code, (tmp_path / "out").exists()) == (1, False)
    assert f"{name}, wrench/fx" in result.stderr
    summary(cli, scripted.path, tmp_path / "out", *ONE, "--take", 2)


def test_a_generated_take_has_its_sources_marked_instruction(cli, mark, scripted, tmp_path):
    marked, usual = scripted.take_names()
    mark(scripted, "--set-instruction", "Red on green")
    expected = {marked: "Red on green", usual: scripted.meta(usual).instruction}
    for name, instruction in expected.items():
        summary(cli, scripted.path, tmp_path / name, *ONE, "--take", name)
        assert DatasetReader(tmp_path / name).metadata().takes[0].instruction == instruction
    summary(cli, tmp_path / marked, tmp_path / "next", *ONE)
    assert DatasetReader(tmp_path / "next").metadata().takes[0].instruction == "Red on green"


def test_runs_with_one_seed_say_so_and_merge_without_repeats(cli, stacks, tmp_path):
    first, second, third = (tmp_path / name for name in ("first", "second", "third"))
    (warning,) = summary(cli, stacks.path, first, *ONE)["warnings"]
    assert "default, 1, so every run like this one makes the same takes" in warning
    (warning,) = summary(cli, stacks.path, second, *ONE)["warnings"]
    assert f"repeats the takes of {first}" in warning
    assert summary(cli, stacks.path, third, *ONE, "--seed", 2)["warnings"] == []

    result = cli("dataset", "merge", first, second, third, "--out", tmp_path / "all", "--json")
    told = json.loads(result.stdout)
    assert [take["merged_from"].split("/")[0] for take in told["takes"]] == ["first", "third"]
    assert len(told["duplicates"]) == 1
    assert cli("dataset", "validate", tmp_path / "all").exit_code == 0


def test_an_unfinished_dataset_is_said_to_be(made):
    assert choose_takes(made, Selection()).warnings == []
    made.metadata().model_copy(update={"status": "generating"}).write(made.path)
    (warning,) = choose_takes(made, Selection()).warnings
    assert "is unfinished: its status is interrupted" in warning
