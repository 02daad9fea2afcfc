"""Tracked runs, with real processes."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

from demoforge._runs.job import BackgroundJob, NewDataset
from demoforge._runs.process import Process
from demoforge._runs.record import RECORD, runs_folder
from demoforge._runs.starting import start
from demoforge_core import __version__
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from tracked import until

WAITS = "echo up; sleep 600"


def shell(script, name="job", **more):
    return start(BackgroundJob(name, "test", ("sh", "-c", script), **more))


def test_a_run_stores_its_command_versions_and_exit_status(runs):
    run = shell(r"printf 'a\033]0;title\007b\n' >&2; exit 3", name="../My job")
    followed = runs.follow("latest")
    assert (followed.exit_code, followed.stdout) == (1, "a\\x1b]0;title\\x07b\n")
    shown = runs.show(run.id)
    assert run.id.endswith("-my-job")
    assert (shown["status"], shown["exit_status"]) == ("failed", 3)
    assert shown["command"] == list(run.command)
    assert shown["versions"]["demoforge"] == __version__


def test_stop_interrupts_the_whole_group_and_leaves_other_runs(cli, runs):
    kept, ended = shell(WAITS), shell("trap 'echo closing; exit' INT; echo up; sleep 600")
    until(lambda: runs.log(ended.id))
    assert kept.id in runs.refusal("runs", "stop", "job")
    os.killpg(ended.process.pid, signal.SIGSTOP)
    assert cli("runs", "stop", ended.id).stdout == f"Stopped {ended.id} (test).\n"
    assert "closing" in runs.log(ended.id)
    listed = {run["id"]: run["status"] for run in json.loads(cli("runs", "--json").stdout)}
    assert listed == {ended.id: "stopped", kept.id: "running"}
    assert "is not running (stopped)" in cli("runs", "stop", ended.id).stdout


def test_a_command_that_ignores_ctrl_c_is_forced(cli, runs):
    run = shell(f"trap '' INT; {WAITS}")
    until(lambda: runs.log(run.id))
    cli("runs", "stop", run.id, "--timeout", 0)
    assert runs.show(run.id)["exit_status"] == -signal.SIGTERM


def test_what_a_command_leaves_behind_ends_with_it(runs):
    run = shell("sleep 600 & echo $!")
    result = runs.follow(run.id)
    assert result.exit_code == 0
    assert not Process.of(int(result.stdout)).is_running()


def test_a_run_that_outlives_its_keeper_is_still_running_and_can_be_stopped(cli, runs):
    run = shell(WAITS)
    os.kill(run.keeper.pid, signal.SIGKILL)
    until(lambda: not run.keeper.is_running())
    assert runs.show(run.id)["status"] == "running"
    cli("runs", "stop", run.id)
    assert runs.show(run.id)["status"] == "stopped"
    assert not run.process.is_running()


def test_after_a_crash_the_run_and_its_dataset_read_as_interrupted(runs, tmp_path):
    run = shell(WAITS, dataset=NewDataset(tmp_path / "data", "data", "test", "recording"))
    assert DatasetReader(tmp_path / "data").metadata().status == "recording"
    os.kill(run.keeper.pid, signal.SIGKILL)
    os.killpg(run.process.pid, signal.SIGKILL)
    assert runs.follow(run.id).exit_code == 1
    assert runs.show(run.id)["status"] == "interrupted"
    assert DatasetReader(tmp_path / "data").metadata().status == "interrupted"


@pytest.mark.parametrize("other", [{"start_ticks": 1}, {"boot_id": "an earlier one"}])
def test_a_process_that_reuses_the_id_is_neither_reported_nor_signalled(cli, runs, other):
    run = shell("true")
    runs.follow(run.id)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, process_group=0) as bystander:
        file, reused = runs_folder() / run.id / RECORD, asdict(Process.of(bystander.pid)) | other
        stale = {"status": "running", "process": reused, "keeper": reused}
        file.write_text(json.dumps(json.loads(file.read_text()) | stale))
        assert "is not running (interrupted)" in cli("runs", "stop", run.id).stdout
        Process(**reused).signal_group(signal.SIGKILL)
    assert bystander.returncode == 0


def test_a_program_that_cannot_start_leaves_nothing(runs, tmp_path):
    dataset = NewDataset(tmp_path / "data", "data", "test", "generating")
    with pytest.raises(DemoforgeError, match="cannot start /no/such/program: No such file"):
        start(BackgroundJob("job", "test", ("/no/such/program",), dataset=dataset))
    assert not dataset.path.exists()
    assert not any(runs_folder().iterdir())


def test_a_command_that_ends_before_it_is_ready_is_quoted(runs, tmp_path):
    dataset = NewDataset(tmp_path / "data", "data", "test", "recording")
    with pytest.raises(DemoforgeError, match="ended at once:\n  no such option"):
        shell("echo no such option; exit 2", ready=tmp_path / "never", dataset=dataset)
    assert not dataset.path.exists()


def test_a_damaged_record_is_named_and_hides_no_other(cli, runs):
    run = shell("true")
    (runs_folder() / "broken").mkdir()
    (runs_folder() / "broken" / RECORD).write_text("{")
    assert run.id in cli("runs").stdout
    assert "broken/run.json: not valid JSON" in runs.refusal("runs", "show", "broken")
    assert f"No run matching '../x'. There are: {run.id}." in runs.refusal("logs", "../x")


def test_a_detached_command_does_its_work_in_the_background(runs, short_task):
    words = ("dataset", "collect", short_task, "--detach", "--takes", 1, "--no-video", "--out", "d")
    assert runs.follow(runs.start(*words)).exit_code == 0
    assert len(DatasetReader(Path("d")).take_names()) == 1


@pytest.mark.parametrize(
    "command",
    [
        "demo",
        "launch teleop_sim seed:=1",
        "dataset collect stack --takes 1 --out --detach",
        "dataset generate latest --descriptor subtasks.yaml",
        "dataset convert latest --to lerobot --out x",
        "dataset import x",
        "train latest",
    ],
)
def test_a_dry_run_prints_the_command_and_creates_nothing(runs, tmp_path, command):
    assert runs.dry(*command.split()) == f"{sys.executable} -P -m demoforge._cli {command}"
    assert not any(tmp_path.iterdir())


def test_wrong_usage_is_refused_before_detaching(cli, runs):
    assert cli("dataset", "collect", "stack", "--takes", 0, "--detach").exit_code == 2
    assert not runs_folder().exists()
