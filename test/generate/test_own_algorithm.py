"""Generation algorithms from a user's own file. `pausing.py` is the manual's example."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import pausing
from demoforge_data.dataset.attempts import read_attempts
from demoforge_data.dataset.reader import DatasetReader
from generating import assert_same_takes, forbid, stack_task, summary, write_yaml

ONE = ("--episodes", 1, "--max-attempts", 1, "--workers", 1)
OTHERS = """
import numpy as np
import demoforge

class Planned(demoforge.MimicGen):
    def plan(self, stream, env_id, rng):
        print("planning")
        (arm,) = stream.embodiment.eef_names
        aside = stream.eef_poses(arm, [env_id])[0]
        aside[1, 3] += 0.1
        goal = stream.joints_at(arm, aside, stream.joint_positions(arm, [env_id])[0])
        joints = demoforge.TransitPlanner(stream, arm, env_id).to(goal, rng)
        yield {arm: demoforge.ArmActions(np.pad(joints, [(0, 0), (0, 1)]), 0, "", True)}
        yield from super().plan(stream, env_id, rng)

class Far(demoforge.Algorithm):
    def plan(self, stream, env_id, rng):
        far = stream.eef_poses("arm")
        far[:, 0, 3] += 5
        stream.to_actions(demoforge.Waypoints({"arm": far}, {"arm": np.zeros((1, 1))}), env_id)

class Idle(demoforge.Algorithm):
    def plan(self, stream, env_id, rng):
        return iter(())

class Narrow(demoforge.Algorithm):
    def plan(self, stream, env_id, rng):
        yield {"arm": demoforge.ArmActions(np.zeros((3, 6)), 0, "")}

class Broken(demoforge.Algorithm):
    def plan(self, stream, env_id, rng):
        yield 1 / 0

class Planless(demoforge.Algorithm):
    pass

def function():
    pass
"""


def descriptor(folder, **keys):
    subtasks = stack_task()["subtasks"]
    subtasks["arm"][0].setdefault("algo_params", {}).update(keys.pop("params", {"pause_steps": 20}))
    return write_yaml(folder / "descriptor.yaml", {"subtasks": subtasks} | keys)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The options that run the example from a folder of its own."""
    folder = tmp_path_factory.mktemp("example")
    file = shutil.copy(pausing.__file__, folder)
    return "--algo", f"{file}:Pausing", "--descriptor", descriptor(folder), "--take", 1


@pytest.fixture(scope="module")
def reference(cli, stacks, example, tmp_path_factory):
    out = tmp_path_factory.mktemp("reference") / "out"
    summary(cli, stacks.path, out, *example, "--episodes", 4, "--workers", 1)
    return DatasetReader(out)


@pytest.fixture
def others(cli, stacks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("others.py").write_text(OTHERS)
    return lambda algo, *words: cli(
        "dataset", "generate", stacks.path, "--algo", algo, *ONE, "--out", "out", *words
    )


def test_it_gets_its_own_parameters_and_later_rounds_use_its_successes(reference, stacks):
    take = reference.read(reference.take_names()[0])
    assert take.meta.generation.algo == take.sim.scene.task["algo"] == "pausing.py:Pausing"
    grasping = take.arms["arm"].command.position[take.channels["subtask"].values[:, 0] == 0]
    assert not np.ptp(grasping[-21:], axis=0).any()
    assert np.ptp(grasping[-22:], axis=0).any()
    sources = [attempt.sources["arm"][0] for attempt in read_attempts(reference.path)]
    assert sources[:2] == stacks.take_names()[:1] * 2
    assert {"generated/take_01", "generated/take_02"} & set(sources[2:])


@pytest.mark.slow
def test_workers_and_a_resumed_run_make_the_same_takes(cli, stacks, example, reference, tmp_path):
    out = DatasetReader(tmp_path / "out")
    summary(cli, stacks.path, out.path, *example, "--episodes", 1, "--workers", 1)
    summary(cli, stacks.path, out.path, *example, "--episodes", 3, "--workers", 1, "--resume")
    summary(cli, stacks.path, out.path, *example, "--episodes", 4, "--workers", 2, "--resume")
    assert_same_takes(out, reference)


@pytest.mark.slow
def test_a_cluster_that_lacks_the_file_makes_them_too(cli, stacks, example, reference, tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.run(forbid, str(example[3].parent))
        words = (*example, "--episodes", 4, "--scheduler", cluster.scheduler_address)
        summary(cli, stacks.path, tmp_path / "out", *words)
    assert_same_takes(DatasetReader(tmp_path / "out"), reference)


def test_a_descriptor_names_a_file_beside_it_and_an_edit_stops_a_resume(cli, stacks, tmp_path):
    file = Path(shutil.copy(pausing.__file__, tmp_path))
    words = ("--descriptor", descriptor(tmp_path, algo="pausing.py:Pausing"), *ONE)
    assert summary(cli, stacks.path, tmp_path / "out", *words)["successes"] == 1
    file.write_text(file.read_text().replace("int = 0", "int = 1"))
    result = cli("dataset", "generate", stacks.path, *words, "--out", tmp_path / "out", "--resume")
    assert "was begun with" in result.stderr


def test_a_dataset_cannot_make_its_algorithm_run(cli, reference, example, tmp_path, monkeypatch):
    monkeypatch.chdir(example[3].parent)
    result = cli("dataset", "generate", reference.path, *ONE, "--out", tmp_path / "out")
    assert "a dataset may run no code" in result.stderr
    summary(cli, reference.path, tmp_path / "out", *ONE, *example[:2])


def test_a_module_can_use_the_embodiment_and_the_planner(others):
    result = others("others:Planned", "--json")
    assert (result.exit_code, "planning" in result.stdout) == (0, False)
    take = DatasetReader(Path("out")).read(DatasetReader(Path("out")).take_names()[0])
    y = take.world_T_tool("arm", np.arange(0, 1.2, 0.02))[:, 1, 3]
    assert y.max() - y[0] == pytest.approx(0.1, abs=0.005)


def test_an_entry_point_names_one(others, tmp_path, monkeypatch):
    (installed := tmp_path / "mine-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[demoforge.algorithms]\nmine = pausing:Pausing\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert others("mine").exit_code == 0
    assert DatasetReader(Path("out")).metadata().provenance["algo"] == "mine"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Far", "1 failed in arm[0]"),
        ("Idle", "grasp never fired"),
        ("Narrow", "Give rows of 7 finite numbers"),
        ("Broken", "others.py, line 32: ZeroDivisionError"),
        ("Planless", "abstract"),
        ("function", "is not a subclass of demoforge.Algorithm"),
    ],
)
def test_what_goes_wrong_in_one_is_said(others, name, message):
    result = others(f"others.py:{name}")
    assert result.exit_code == 1
    assert message in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("algo", "params", "message"),
    [
        ("mimicgen", {"pause_steps": 1}, "[0].algo_params, for mimicgen: no key 'pause_steps'"),
        ("pausing:Pausing", {"pause_step": 1}, "no key 'pause_step'"),
        ("pausing:Pausing", {"pause_steps": "long"}, "pause_steps: should be a valid integer"),
    ],
)
def test_parameters_are_checked_by_the_algorithm_first(others, tmp_path, algo, params, message):
    assert message in others(algo, "--descriptor", descriptor(tmp_path, params=params)).stderr
    assert not Path("out").exists()
