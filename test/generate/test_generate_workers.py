"""One seed gives one set of takes, however it is run and whatever stops it."""

import os
import shutil
import signal
import sys
import time
from dataclasses import replace

import psutil
import pytest
from distributed import Client, LocalCluster

from demoforge_core.errors import DemoforgeError
from demoforge_core.workers import run_in_order
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.interrupts import uninterrupted
from demoforge_generate.run.dataset import generate
from demoforge_generate.run.request import GenerationRequest, prepare
from generating import BreakingJob, assert_same_takes, forbid, summary
from graph import PATIENCE_S, Process
from mishaps import Mishap

AS_GENERATED = GenerationRequest(layout="wide", seed=3, episodes=5, max_attempts=5)


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def out(tmp_path):
    return DatasetReader(tmp_path / "out")


@pytest.fixture
def running(stacks, out, tmp_path):
    """Starts the command with that many workers, and waits for its first take."""
    started = []

    def start(workers):
        options = ("--layout", "wide", "--seed", 3, "--episodes", 1000, "--workers", workers)
        command = (sys.executable, "-m", "demoforge._cli", "dataset", "generate", stacks.path)
        started.append(Process([*command, *options, "--out", out.path], tmp_path / "log"))
        until(lambda: out.take_names() or started[0].popen.poll() is not None)
        return started[0]

    yield start
    started[0].stop(signal.SIGKILL)


@pytest.mark.slow
def test_ctrl_c_keeps_the_finished_takes_and_resume_completes_the_set(
    cli, running, stacks, generated, out
):
    process = running(workers=2)
    assert process.stop(signal.SIGINT) == 130
    assert f"{stacks.path} --out {out.path} --resume" in process.output
    assert "Traceback" not in process.output
    assert out.metadata().status == "interrupted"
    assert [take.name for take in out.metadata().takes] == out.take_names() != []
    summary(cli, stacks.path, out.path, "--resume", "--episodes", 5)
    assert_same_takes(out, generated)


@pytest.mark.slow
def test_a_kill_leaves_no_worker_and_resume_completes_the_set(cli, running, stacks, generated, out):
    process = running(workers=2)
    children = psutil.Process(process.popen.pid).children()
    assert len(children) >= 2
    process.popen.kill()
    process.wait()
    until(lambda: not any(map(is_alive, children)))
    assert out.metadata().status == "interrupted"
    kept = {path: path.stat().st_mtime_ns for path in out.path.glob("takes/take_*/*")}
    summary(cli, stacks.path, out.path, "--resume", "--episodes", 5)
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert out.metadata().status == "complete"
    assert_same_takes(out, generated)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_resume_mends_whatever_a_kill_can_leave(cli, stacks, generated, out):
    shutil.copytree(generated.path, out.path)
    log, last = out.path / "attempts.jsonl", out.take_folder(out.take_names()[-1])
    lines = log.read_text().splitlines(keepends=True)
    log.write_text("".join(lines[:-2]) + lines[-2][:20])
    last.rename(last.with_name(f".{last.name}.1.partial"))
    assert summary(cli, stacks.path, out.path, "--resume")["successes"] == 5
    assert out.take_names() == generated.take_names()
    assert not list(out.path.rglob("*.partial"))
    assert_same_takes(out, generated)


@pytest.mark.slow
def test_a_workers_exception_keeps_all_before_it_and_resume_completes_the_set(
    cli, stacks, generated, out
):
    run = prepare(stacks, replace(AS_GENERATED, out=out.path))
    with pytest.raises(ZeroDivisionError, match="a bug"):
        generate(BreakingJob(**vars(run.job)), run.goal, run.output, workers=2)
    assert (out.metadata().status, len(out.take_names())) == ("failed", 3)
    assert summary(cli, stacks.path, out.path, "--resume")["successes"] == 5
    assert_same_takes(out, generated)


@pytest.mark.parametrize(
    ("kills", "message"), [(True, "a worker was killed"), (False, "no cube 'blue'. Cubes: red")]
)
def test_a_workers_death_or_refusal_is_one_message(kills, message):
    with pytest.raises(DemoforgeError, match=message):
        list(run_in_order(Mishap(kills), range(3), workers=2))


def test_a_signal_waits_for_work_that_cannot_take_it():
    done, usual = [], signal.signal(signal.SIGINT, signal.default_int_handler)

    @uninterrupted()
    def work():
        signal.raise_signal(signal.SIGINT)
        done.append(True)

    with pytest.raises(KeyboardInterrupt):
        work()
    assert done
    assert signal.signal(signal.SIGINT, usual) is signal.default_int_handler


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with (
        LocalCluster(
            host="127.0.0.1",
            n_workers=2,
            threads_per_worker=1,
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=tmp_path_factory.mktemp("dask"),
        ) as running,
        Client(running, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_takes_and_needs_no_file_of_ours(
    cluster, stacks, generated, out, tmp_path
):
    source = DatasetReader(shutil.copytree(stacks.path, tmp_path / "source"))
    run = prepare(source, replace(AS_GENERATED, out=out.path))
    shutil.rmtree(tmp_path / "source")
    cluster.run(forbid, str(tmp_path))
    victim = min(cluster.run(os.getpid).values())

    def kill_one(attempts, _):
        if attempts == 1:
            os.kill(victim, signal.SIGKILL)

    generate(run.job, run.goal, run.output, scheduler=cluster.scheduler.address, progress=kill_one)
    until(lambda: not psutil.pid_exists(victim))
    assert len(out.take_names()) == 5
    assert_same_takes(out, generated)


def test_the_command_runs_its_attempts_on_the_cluster(cli, cluster, stacks, out, monkeypatch):
    monkeypatch.delattr("demoforge_generate.run.job.GenerationJob.prepare")
    options = ("--episodes", 1, "--max-attempts", 1, "--workers", 1)
    summary(cli, stacks.path, out.path, *options, "--scheduler", cluster.scheduler.address)
    assert len(out.take_names()) == 1


@pytest.mark.slow
def test_the_cluster_renders_the_same_images(gl, cli, cluster, stacks, tmp_path, monkeypatch):
    def images(name, *more):
        words = (
            "--config",
            "varied",
            "--captures",
            20,
            "--size",
            "96x64",
            "--out",
            tmp_path / name,
        )
        assert cli("dataset", "render", stacks.path, *words, *more).exit_code == 0
        return {file.name: file.read_bytes() for file in (tmp_path / name / "rgb").iterdir()}

    here = images("here", "--workers", 1)
    monkeypatch.delattr("demoforge_sim.synthetic.job.RenderJob.prepare")
    assert images("there", "--scheduler", cluster.scheduler.address) == here
