"""`dataset mark`."""

import json
from datetime import timedelta

import numpy as np
import pytest

from damage import Damage
from demoforge_data.checks import validate
from demoforge_data.files.locks import locked


@pytest.fixture
def mark(cli, dataset):
    return lambda *words: cli("dataset", "mark", dataset.path, *words)


def verdicts(dataset):
    listed = [take.verdict for take in dataset.metadata().takes]
    assert listed == [dataset.meta(name).verdict for name in dataset.take_names()]
    return listed


def test_marks_change_what_is_read_and_never_what_was_recorded(mark, dataset):
    files = [path for path in (dataset.path / "takes").rglob("*") if path.is_file()]
    before = [path.read_bytes() for path in files]
    words = ("--set-instruction", "<b>Pinch</b>", "--set-operator", "left", "--trim", "0.5:1.5")
    assert mark("--all", "--reject", *words, "--shift", "wrench=-0.1").exit_code == 0
    take = dataset.read(dataset.take_names()[1])
    assert (take.meta.instruction, take.meta.operator) == ("<b>Pinch</b>", "left")
    assert take.arms["arm"].joints.t[[0, -1]] == pytest.approx([0.504, 1.496])
    assert take.cameras["cam1"].index[[0, -1]].tolist() == [15, 45]
    assert verdicts(dataset) == ["reject", "reject"]
    assert [path.read_bytes() for path in files] == before


def test_undo_goes_back_one_command_at_a_time(mark, dataset):
    mark("--take", 1, "--reject")
    mark("--all", "--reject")
    mark("--take", 1, "--keep")
    for expected in (["reject", "reject"], ["reject", "keep"], ["keep", "keep"], ["keep", "keep"]):
        assert mark("--undo").exit_code == 0
        assert verdicts(dataset) == expected


def test_clear_drops_every_mark_and_can_be_undone(mark, dataset):
    name = dataset.take_names()[0]
    whole_s = dataset.meta(name).duration_s
    mark("--all", "--trim", ":-0.5")
    mark("--all", "--clear")
    assert dataset.meta(name).duration_s == whole_s
    mark("--take", 1, "--undo")
    assert dataset.meta(name).duration_s == pytest.approx(whole_s - 0.5)


def test_filters_choose_the_takes(mark, dataset):
    first, second = dataset.take_names()
    mark("--take", 2, "--set-operator", "b", "--set-instruction", "Wave", "--reject")
    day = dataset.meta(first).started_at.date()

    def chosen(*filters):
        result = mark(*filters, "--set-notes", str(filters), "--json")
        if result.exit_code:
            return result.stderr
        return [take["name"] for take in json.loads(result.stdout)["takes"]]

    assert chosen("--operator", "b") == chosen("--instruction", "Wave") == [second]
    assert chosen("--verdict", "keep") == [first]
    assert chosen("--since", day, "--until", day + timedelta(1)) == [first, second]
    assert "no take of" in chosen("--until", day - timedelta(1))


def test_the_shift_that_validate_proposes_mends_a_late_stream(mark, dataset):
    Damage(dataset).delay("ur_joint_states", 25)
    (issue,) = validate(dataset).issues
    assert "--shift ur_joint_states=-0.200`" in issue.message
    mark("--take", 1, "--shift", "ur_joint_states=-0.200")
    assert validate(dataset).findings == []


def test_a_trim_takes_a_fault_out(mark, dataset):
    Damage(dataset).value("wrench/fz", 10, np.nan)
    mark("--take", 1, "--trim", "0.2:")
    assert validate(dataset).findings == []


@pytest.mark.parametrize("file", ["vectors.h5", "cam1.mp4"])
def test_a_broken_take_can_be_rejected_and_then_only_warns(mark, dataset, file):
    Damage(dataset).truncate(file)
    assert mark("--take", 1, "--reject").exit_code == 0
    validation = validate(dataset)
    assert validation.valid
    assert [warning.stream for warning in validation.warnings] == [file]


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["--reject"], 2, "--all"),
        (["--all"], 2, "either --undo or a change"),
        (["--all", "--undo", "--reject"], 2, "either --undo or a change"),
        (["--all", "--trim", "1"], 2, "not START:END"),
        (["--all", "--trim", "nan:"], 2, "not a number"),
        (["--all", "--reject", "--trim", "50:"], 1, "would leave nothing"),
        (["--all", "--shift", "tcp=1"], 1, "no group 'tcp'. Groups: "),
        (["--take", "7", "--reject"], 1, "no take '7'"),
    ],
)
def test_a_mistake_is_named_and_marks_nothing(mark, dataset, words, code, message):
    result = mark(*words)
    assert (result.exit_code, message in result.stderr) == (code, True)
    assert not (dataset.path / "annotations").exists()


def test_a_dataset_that_is_being_recorded_is_left_to_its_owner(mark, dataset):
    with locked(dataset.path):
        assert "another process" in mark("--all", "--reject").stderr


def test_text_that_is_not_utf8_is_refused(mark):
    assert "is not UTF-8" in mark("--all", "--set-notes", "caf\udce9").stderr


def test_a_group_that_only_repeats_others_cannot_be_shifted(mark):
    assert "no group 'synchronized'" in mark("--all", "--shift", "synchronized=0.5").stderr
