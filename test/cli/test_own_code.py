"""Users' files, where the work is done in other processes."""

import json
import tomllib
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from distributed import LocalCluster

from demoforge_core.errors import DemoforgeError
from demoforge_core.plugins import find_plugin
from demoforge_learn.policies import open_policy

MINE = """
import os
from demoforge import Randomiser


def process(capture):
    return {"pid": os.getpid(), "light": float(capture.stage.model.light_diffuse.max())}


class Dark(Randomiser):
    def apply(self, stage, rng):
        stage.model.light_diffuse[:] = 0.125


class Still:
    def __call__(self, observation):
        return observation["observation.state"]
"""


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (file := tmp_path / "mine.py").write_text(MINE)
    return file


def test_a_policy_in_a_file_is_evaluated_on_workers(cli, short_task):
    words = ["--task", short_task, "--episodes", 2, "--workers", 2, "--json"]
    result = cli("evaluate", "mine.py:Still", *words)
    assert result.exit_code == 0, result.stderr
    assert json.loads(result.stdout)["episodes"] == 2
    with pytest.raises(DemoforgeError, match=r"mine\.py has nothing callable named Gone"):
        open_policy("mine.py:Gone")


@pytest.mark.slow
def test_a_writer_and_a_randomiser_run_on_a_cluster_that_lacks_their_file(
    cli, collected, mine, tmp_path, monkeypatch
):
    def find_and_remove(*arguments):
        """The writer is the last to be looked up."""
        plugin = find_plugin(*arguments)
        mine.unlink()
        return plugin

    monkeypatch.setattr("demoforge_sim.synthetic.run.find_plugin", find_and_remove)
    (tmp_path / "dark.yaml").write_text('randomisers: [{type: "mine.py:Dark"}]')
    with LocalCluster(
        host="127.0.0.1",
        n_workers=1,
        threads_per_worker=1,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=tmp_path / "dask",
    ) as cluster:
        words = ["--writers", "mine.py:process", "--config", "dark.yaml", "--captures", 1]
        words += ["--size", "64x36", "--scheduler", cluster.scheduler_address, "--out", "new"]
        result = cli("dataset", "render", collected.path, *words)
        pid = cluster.workers[0].pid
    assert result.exit_code == 0, result.stderr
    written = [json.loads(file.read_text()) for file in tmp_path.glob("new/process/*")]
    assert written == [{"pid": pid, "light": 0.125}] * 4


def test_the_wheel_and_colcon_install_the_same_entry_points():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert project["entry-points"]
    for group, declared in project["entry-points"].items():
        assert {each.name: each.value for each in entry_points(group=group)} == declared
