"""Each row's subtask, progress and who had control, in LeRobot's columns and back."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import demoforge
from demoforge_data.take.meta import Span
from labelled_takes import with_labels
from numbered_takes import make_take, write_dataset

LABELS = {"progress", "subtask_progress", "intervention", "language_persistent", "language_events"}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(takes, to="lerobot", **options):
    write_dataset(Path("takes"), takes)
    demoforge.convert("takes", to=to, out="out", **options)
    return pq.read_table("out/data").to_pydict()


def through_import(to):
    demoforge.import_dataset("out", out="back")
    demoforge.convert("back", to=to, out="again")
    return pq.read_table("again/data").to_pydict()


def said(statements):
    return [(each["style"], each["content"], round(each["timestamp"] * 30)) for each in statements]


def test_takes_with_and_without_labels_share_an_export_and_come_back():
    by_hand = make_take(3, cameras=(), source="teleop")
    rows = export([make_take(1, cameras=()), with_labels(make_take(2, cameras=())), by_hand])
    subtasks = [("subtask", "reach the cube", 0), ("subtask", "lifted", 12)]
    assert list(map(said, rows["language_persistent"])) == [[]] * 31 + [subtasks] * 31 + [[]] * 31
    assert rows["intervention"] == [False] * 47 + [True] * 9 + [False] * 6 + [True] * 31
    assert rows["progress"] == pytest.approx(np.tile(np.arange(31) / 30, 3))
    assert rows["subtask_progress"][31 + 6] == pytest.approx(0.2 / 0.39)
    assert through_import("lerobot") == rows
    back = demoforge.Dataset("back")
    spans = back.meta(back.take_names()[1]).subtasks["arm"]
    assert [(s.description, s.start_s, s.end_s) for s in spans] == [
        ("reach the cube", 0, 0.4),
        ("lifted", 0.4, 1),
    ]


def test_version_2_lists_subtasks_as_groot_reads_them():
    rows = export([with_labels(make_take(1, cameras=()))], "lerobot-v2")
    assert LABELS & set(rows) == {"progress", "subtask_progress", "intervention"}
    assert json.loads(Path("out/meta/episodes.jsonl").read_text())["sub_tasks"] == [
        {"start": 0, "end": 12, "text": "reach the cube"},
        {"start": 12, "end": 31, "text": "lifted"},
    ]
    subtasks = said(through_import("lerobot")["language_persistent"][0])
    assert subtasks == [("subtask", "reach the cube", 0), ("subtask", "lifted", 12)]


def test_two_arms_subtasks_are_one_text_that_is_divided_again():
    spans = {
        "left": [Span(description="hold", start_s=0, end_s=1)],
        "right": [Span(description="pour", start_s=0.49, end_s=0.81)],
    }
    rows = export([make_take(1, arms={"left": 2, "right": 2}, cameras=(), subtasks=spans)])
    assert [each[1:] for each in said(rows["language_persistent"][0])] == [
        ("left: hold", 0),
        ("left: hold; right: pour", 15),
        ("left: hold", 25),
    ]
    assert through_import("lerobot") == rows


def test_plans_and_events_of_a_source_follow_a_trim():
    export([with_labels(make_take(1, cameras=()))])
    (file,) = Path("out/data").rglob("*.parquet")
    rows = pq.read_table(file).to_pydict()
    for content, start_s in (("old", 0), ("newer", 0.1), ("newest", 0.5)):
        plan = {"content": content, "style": "plan", "timestamp": start_s}
        rows["language_persistent"][0].append(rows["language_persistent"][0][0] | plan)
    call = {"function": {"name": "say"}}
    rows["language_events"][20] = [{"role": "user", "content": "Stop", "tool_calls": [call]}]
    pq.write_table(pa.table(rows), file)
    demoforge.import_dataset("out", out="back")
    demoforge.mark("back", demoforge.Selection(takes=[1]), trim=(0.2, None))
    demoforge.convert("back", to="lerobot", out="again")
    again = pq.read_table("again/data").to_pydict()
    assert said(again["language_persistent"][0]) == [
        ("plan", "newer", 0),
        ("plan", "newest", 9),
        ("subtask", "reach the cube", 0),
        ("subtask", "lifted", 6),
    ]
    (event,) = again["language_events"][14]
    assert (event["content"], json.loads(event["tool_calls"][0])) == ("Stop", call)


def test_there_are_no_labels_where_no_take_has_any_or_none_are_wanted():
    plain = make_take(1, cameras=())
    assert not LABELS & set(
        export(
            [plain, with_labels(make_take(2, cameras=()))],
            selection=demoforge.Selection(takes=["1"]),
        )
    )
    Path("bare.yaml").write_text("labels: false")
    demoforge.convert("takes", to="lerobot", config="bare.yaml", out="bare")
    assert not LABELS & set(pq.read_table("bare/data").column_names)
