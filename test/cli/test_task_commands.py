"""`task list` and `task validate`, and the manual's walk-through."""

import json
import re
import shlex
from pathlib import Path

import pytest

from demoforge_data.dataset.reader import DatasetReader
from generating import stack_task, write_yaml

DOCS = Path(__file__).parents[2] / "docs"


def test_list_names_every_task_with_its_layouts(cli):
    tasks = {t["name"]: t["layouts"] for t in json.loads(cli("task", "list", "--json").stdout)}
    for name in ("carrot_in_pot", "handover", "square", "stack", "stack_in_bin", "tray_lift"):
        assert tasks[name] == ["narrow", "wide"]
    assert "Stack the red cube on the green cube" in cli("task", "list").stdout


@pytest.mark.slow
def test_the_manual_adds_a_task_with_yaml_alone(cli, tmp_path, monkeypatch):
    blocks = dict(
        reversed(re.findall(r"```(\w+)\n(.*?)```", (DOCS / "tasks.md").read_text(), re.S))
    )
    monkeypatch.chdir(tmp_path)
    Path("coaster.yaml").write_text(blocks["yaml"])
    results = [cli(*shlex.split(line)[1:]) for line in blocks["sh"].splitlines()]
    assert [result.exit_code for result in results] == [0, 0, 0]
    assert "ok: 5 of 5 generated attempts succeeded on table." in results[0].stdout
    assert "warning" not in results[0].stdout
    assert [take.success for take in DatasetReader(Path("more-cans")).metadata().takes] == [
        True
    ] * 3


@pytest.mark.parametrize(
    ("change", "kind", "message"),
    [
        ({"robot": "r2d2"}, "errors", "no robot 'r2d2'"),
        ({"success": [{"test": "gripper_open", "arm": "arm"}]}, "errors", "already holds"),
        ({"signals": {"grip": stack_task()["success"]}}, "errors", "no signal 'grasp'"),
        ({"operator": {"arm": [{"gripper": 0}]}}, "errors", "`success` lacked inside (red_cube,"),
        ({"operator": {}, "signals": {}}, "warnings", "annotated by hand"),
    ],
    ids=["robot", "done at the start", "signal", "script", "by hand"],
)
def test_validate_says_what_is_wrong(cli, tmp_path, change, kind, message):
    path = write_yaml(tmp_path / "task.yaml", stack_task() | change)
    result = cli("task", "validate", path, "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["valid"]) == ((1, False) if kind == "errors" else (0, True))
    assert message in report[kind][0]
