"""The public functions, called as a user's program calls them."""

from pathlib import Path

import pytest

import demoforge
from demoforge import DemoforgeError, Selection


def test_a_chain_of_workflows_prints_nothing_and_reports_its_progress(
    stacks, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    reports = []
    made = demoforge.generate(stacks.path, 2, takes=[1], seed=8, progress=reports.append)
    counts = [(each.done, each.total) for each in reports if each.stage == "generating"]
    assert (counts[0], counts[-1], made.summary.successes) == ((0, 2), (2, 2), 2)

    merged = demoforge.merge([stacks.path, made.path], out="merged")
    first, *others = merged.takes
    assert demoforge.mark("merged", Selection((first,)), verdict="reject").takes == [first]
    assert demoforge.annotate("merged").skipped == [first]
    assert demoforge.check_replay(Path("merged/takes", others[-1])).valid
    assert demoforge.report("merged").validation.valid
    assert demoforge.prune("merged", dry_run=True).removed == []

    export = demoforge.convert("merged", to="robomimic", out="demos.hdf5")
    assert (export.takes, export.skipped) == (others, [first])
    assert len(demoforge.import_dataset(export.path).takes) == 3
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("collect", {"task": "stack", "takes": 0}, "takes 0: .* greater than or equal to 1"),
        ("collect", {"task": "stack", "takes": 1, "seed": -1}, "seed -1"),
        ("generate", {"takes": "12"}, "takes '12'"),
        ("generate", {"workers": 0}, "workers 0"),
        ("generate", {"resume": True}, "needs --out"),
        ("render", {"quality": "best"}, "'fast' or 'high'"),
        ("convert", {"to": "lerobo"}, "no format 'lerobo'"),
        ("evaluate", {"policy": "p", "max_seconds": float("nan")}, "max_seconds nan"),
        ("merge", {"datasets": ["one"]}, "at least two"),
        ("mark", {"trim": (0, float("inf"))}, "finite"),
    ],
)
def test_a_bad_argument_is_refused_before_anything_is_written(
    name, arguments, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DemoforgeError, match=message):
        getattr(demoforge, name)(**arguments)
    assert list(tmp_path.iterdir()) == []


def test_datasets_that_differ_say_how(stacks, collected, tmp_path):
    with pytest.raises(demoforge.DatasetsDifferError) as refusal:
        demoforge.merge([stacks.path, collected.path], out=tmp_path / "out")
    assert refusal.value.differences[0].startswith("task: stack in ")


def test_a_take_that_repeats_another_is_merged_once(stacks, tmp_path):
    again = demoforge.collect("stack", 1, video=False, out=tmp_path / "again")
    merged = demoforge.merge([stacks.path, again.path], out=tmp_path / "out")
    assert len(merged.takes) == 2
    assert list(merged.duplicates.values()) == [f"stacks/{stacks.take_names()[0]}"]
