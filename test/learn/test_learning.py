"""The Gymnasium environment, the baseline and evaluation, with the chain at toy size."""

import json
import shutil
import struct
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pyarrow.parquet
import pytest
from gymnasium.utils.env_checker import check_env

from demoforge import TaskEnv
from demoforge_core.config.installed_files import built_in_configs
from demoforge_core.errors import DemoforgeError
from demoforge_data.checks import validate
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.features.settings import ExportSettings
from demoforge_data.video.h264 import read_frames
from demoforge_learn.policies import open_policy
from demoforge_learn.policies.interface_choice import choose_interface
from demoforge_learn.training import loop
from demoforge_learn.training.checkpoint import Checkpoint

pytestmark = pytest.mark.filterwarnings("ignore:.*symmetric and normalized")

POLICIES = """
import numpy as np

def still(observation):
    return observation["observation.state"]

def short(observation):
    return [0.0, 1.0]

def lost(observation):
    return np.full(7, np.nan)

def noisy(observation):
    print("inferring")
    return still(observation)

class Wild:
    def reset(self):
        self.rng = np.random.default_rng(0)

    def __call__(self, observation):
        return self.rng.normal(0, 100, (5, 7))
"""


@pytest.fixture(scope="module")
def run(cli):
    def run(*words):
        result = cli(*words, "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return run


@pytest.fixture(scope="module")
def chain(tmp_path_factory, run):
    """Record, generate and train, each from what the last one wrote."""
    folder = tmp_path_factory.mktemp("chain")
    (folder / "tiny.yaml").write_text("{width: 32, blocks: 1, batch: 64, steps: 150}")
    run("dataset", "collect", "stack", "--takes", 1, "--no-video", "--out", folder / "sources")
    options = ("--episodes", 2, "--layout", "wide", "--seed", 1_000_003)
    run("dataset", "generate", folder / "sources", *options, "--out", folder / "generated")
    run("train", folder / "generated", "--recipe", folder / "tiny.yaml", "--out", folder / "policy")
    return folder


@pytest.fixture
def policies(tmp_path, monkeypatch):
    (tmp_path / "my_policies.py").write_text(POLICIES)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


def exported(run, dataset, out, settings):
    """The first take's rows, and where its layout came from."""
    (config := out.with_suffix(".yaml")).write_text(settings)
    run(
        "dataset",
        "convert",
        dataset,
        "--take",
        1,
        "--to",
        "lerobot",
        "--config",
        config,
        "--out",
        out,
    )
    table = pyarrow.parquet.read_table(out / "data/chunk-000/file-000.parquet").to_pydict()
    scene = DatasetReader(dataset).stored(DatasetReader(dataset).take_names()[0]).scene
    start = {"seed": scene.layout_seed, "options": {"attempt": scene.layout_attempt}}
    return {key: np.array(values) for key, values in table.items()}, scene.layout, start


class TestEnvironment:
    @pytest.mark.parametrize("task", built_in_configs("task"))
    def test_every_task_passes_gymnasiums_checker(self, task):
        check_env(gymnasium.make(f"demoforge/{task}-v0").unwrapped, skip_render_check=True)

    @pytest.mark.parametrize(
        ("data", "action"),
        [
            ("generated", "joints"),
            ("sources", "joints"),
            ("sources", "tool_pose"),
            ("generated", "tool_delta"),
        ],
    )
    def test_a_takes_exported_actions_succeed_again(self, run, chain, tmp_path, data, action):
        rows, layout, start = exported(run, chain / data, tmp_path / "out", f"action: {action}")
        env = TaskEnv("stack", layout, like=tmp_path / "out")
        assert set(env.reset(**start)[0]) == {key for key in rows if key.startswith("observation")}
        ends = [env.step(action)[1:3] for action in rows["action"]]
        assert (ends[0], ends[-1]) == ((0, False), (1, True))

    def test_its_observations_are_the_exports(self, run, chain, tmp_path):
        settings = "extra: [objects, tool_pose, velocity, effort, wrench]"
        rows, layout, start = exported(run, chain / "generated", tmp_path / "out", settings)
        env = TaskEnv("stack", layout, config=tmp_path / "out.yaml")
        seen = [env.reset(**start)[0], *(env.step(action)[0] for action in rows["action"][:40])]
        assert len(seen[0]) == 6
        for key in seen[0]:
            # Exported actions are float32, which a stiff actuator's force shows.
            tolerance = 0.05 if key.endswith(("effort", "wrench")) else 1e-4
            assert np.array([each[key] for each in seen]) == pytest.approx(
                rows[key][:41], abs=tolerance
            )

    def test_its_images_are_the_exports(self, run, collected, short_task, tmp_path):
        settings = "cameras: {cam1: {name: top, crop: [40, 0, 90, 90], size: 64x64}}"
        _, layout, start = exported(run, collected.path, tmp_path / "out", settings)
        with TaskEnv(short_task, layout, like=tmp_path / "out", render_mode="rgb_array") as env:
            image = env.reset(**start)[0]["observation.images.top"]
            assert env.render().shape == (360, 640, 3)
        frame = next(read_frames(next((tmp_path / "out").rglob("*.mp4"))))
        assert np.abs(image.astype(int) - frame).mean() < 8 < image.std()

    def test_it_is_cut_off_at_its_time_limit(self):
        env = TaskEnv("stack", max_seconds=0.1)
        action = env.reset(seed=0)[0]["observation.state"]
        assert [env.step(action)[3] for _ in range(3)] == [False, False, True]


class TestTraining:
    def test_it_learns(self, run, chain, tmp_path):
        options = ("train", chain / "generated", "--recipe", chain / "tiny.yaml")
        first = run(*options, "--steps", 1, "--out", tmp_path / "a")
        later = run(*options, "--steps", 500, "--out", tmp_path / "b")
        assert later["loss"] < first["loss"] / 2

    def test_a_resumed_run_ends_with_the_same_weights(self, cli, run, chain, tmp_path, monkeypatch):
        rate = loop.learning_rate

        def interrupt(recipe, step):
            if step == 70:
                raise KeyboardInterrupt
            return rate(recipe, step)

        options = ("train", chain / "generated", "--out", tmp_path / "policy")
        with monkeypatch.context() as patch:
            patch.setattr(loop, "learning_rate", interrupt)
            assert "--resume" in cli(*options, "--recipe", chain / "tiny.yaml").stderr
        assert Checkpoint.load(tmp_path / "policy").step == 70
        run(*options, "--resume")
        resumed, whole = (Checkpoint.load(f / "policy").arrays for f in (tmp_path, chain))
        assert all(np.array_equal(resumed[name], whole[name]) for name in whole)

    @pytest.mark.parametrize(
        ("data", "words", "message"),
        [
            ("generated", (), "Go on with --resume"),
            ("sources", ("--resume",), "begun with other takes"),
            ("generated", ("--resume", "--seed", 5), "begun with seed 0, not 5"),
        ],
    )
    def test_an_earlier_policy_is_not_spoilt(self, cli, chain, data, words, message):
        before = (chain / "policy" / "arrays.npz").read_bytes()
        assert message in cli("train", chain / data, "--out", chain / "policy", *words).stderr
        assert (chain / "policy" / "arrays.npz").read_bytes() == before

    def test_a_run_that_diverges_replaces_nothing(self, cli, chain, tmp_path):
        policy = shutil.copytree(chain / "policy", tmp_path / "policy")
        (tmp_path / "wild.yaml").write_text("{width: 8, steps: 50, learning_rate: 1.0e+30}")
        options = ("--recipe", tmp_path / "wild.yaml", "--out", policy, "--force")
        assert "Lower learning_rate" in cli("train", chain / "generated", *options).stderr
        assert Checkpoint.load(policy).step == 150

    def test_a_checkpoint_that_lacks_an_array_is_not_resumed(self, cli, chain, tmp_path):
        checkpoint = Checkpoint.load(chain / "policy")
        del checkpoint.arrays["last.bias.exp_avg"]
        checkpoint.save(tmp_path)
        result = cli("train", chain / "generated", "--out", tmp_path, "--resume")
        assert "do not fit its description" in result.stderr

    def test_a_policy_is_not_put_among_the_takes(self, cli, chain):
        result = cli("train", chain / "generated", "--out", chain / "generated/takes/policy")
        assert "is inside" in result.stderr


class TestEvaluation:
    def test_an_edited_task_is_not_taken_for_the_built_in_one(self, cli, run, short_task, tmp_path):
        path, sources = tmp_path / "edited.yaml", tmp_path / "sources"
        path.write_text(short_task.read_text().replace("name: pinch", "name: carrot_in_pot"))
        run("dataset", "collect", path, "--takes", 1, "--no-video", "--out", sources)
        run("train", sources, "--steps", 1, "--out", tmp_path / "policy")
        assert "Give --task" in cli("evaluate", tmp_path / "policy").stderr

    def test_weights_that_are_not_finite_are_refused(self, cli, chain, tmp_path):
        checkpoint = Checkpoint.load(chain / "policy")
        checkpoint.arrays["last.bias"][0] = np.nan
        checkpoint.save(tmp_path)
        assert "arrays.npz: not a checkpoint's arrays" in cli("evaluate", tmp_path).stderr

    def test_force_loses_neither_the_policy_nor_takes_to_a_bad_one(self, cli, chain, policies):
        earlier = shutil.copytree(chain / "sources", Path("earlier"))
        policy = shutil.copytree(chain / "policy", earlier / "policy")
        options = ("--task", "stack", "--episodes", 1, "--out", earlier, "--force")
        assert "would replace the source" in cli("evaluate", policy, *options).stderr
        assert "finite numbers" in cli("evaluate", "my_policies:lost", *options).stderr
        assert len(DatasetReader(earlier).take_names()) == 1

    def test_what_a_policy_prints_stays_out_of_the_json(self, run, policies):
        options = ("--task", "stack", "--episodes", 1, "--max-seconds", 0.1)
        assert run("evaluate", "my_policies:noisy", *options)["episodes"] == 1

    def test_a_name_too_long_for_a_path_is_refused(self, cli, chain):
        assert "too long" in cli("evaluate", "x" * 300).stderr
        assert "too long" in cli("train", chain / "generated", "--out", "x" * 300).stderr

    def test_the_chain_ends_in_a_rate_and_valid_takes_on_unseen_seeds(self, run, chain, tmp_path):
        options = (
            "evaluate",
            chain / "policy",
            "--layout",
            "wide",
            "--episodes",
            3,
            "--max-seconds",
            1,
        )
        result = run(*options, "--out", tmp_path / "one")
        assert (result["success_rate"], result["seed"]) == (0, 1_000_004)
        assert result["interval_95"] == pytest.approx([0, 0.5615], abs=1e-4)
        run(*options, "--workers", 2, "--out", tmp_path / "two")
        one, two = DatasetReader(tmp_path / "one"), DatasetReader(tmp_path / "two")
        assert (validate(one).issues, len(one.take_names())) == ([], 3)
        for first, second in zip(
            map(one.read, one.take_names()), map(two.read, two.take_names()), strict=True
        ):
            assert (first.meta.source, first.meta.task_success_at_stop) == ("policy", False)
            assert np.array_equal(first.sim.state.qpos, second.sim.state.qpos)

    def test_a_training_seed_is_refused(self, cli, chain):
        assert "trained on layouts" in cli("evaluate", chain / "policy", "--seed", 1_000_003).stderr

    def test_other_observations_are_refused_with_both_shapes(self, cli, chain):
        message = cli("evaluate", chain / "policy", "--task", "square").stderr
        assert "environment_state of shape (14,): green_cube.x" in message
        assert "square has (14,): nut.x" in message

    def test_loading_a_checkpoint_runs_no_code(self, cli, chain, tmp_path):
        class Trap:
            def __reduce__(self):
                return Path.touch, (tmp_path / "sprung",)

        policy = shutil.copytree(chain / "policy", tmp_path / "policy")
        np.savez(policy / "arrays.npz", step=np.array([Trap()]))
        assert "not a checkpoint's arrays" in cli("evaluate", policy).stderr
        assert not (tmp_path / "sprung").exists()

    def test_a_function_is_a_policy(self, run, policies, short_task):
        """That task's rule asks for no more than an open gripper."""
        result = run("evaluate", "my_policies:still", "--task", short_task, "--episodes", 2)
        assert (result["success_rate"], result["median_success_s"]) == (1, 0.5)

    def test_no_action_moves_a_joint_too_fast(self, run, policies):
        options = ("--task", "stack", "--episodes", 1, "--max-seconds", 1, "--out", "wild")
        run("evaluate", "my_policies:Wild", *options)
        dataset = DatasetReader(Path("wild"))
        command = dataset.read(dataset.take_names()[0]).arms["arm"].command.position
        assert np.abs(np.diff(command, axis=0)).max() * 30 == pytest.approx(0.625)

    @pytest.mark.parametrize(
        ("name", "message"),
        [
            ("my_policies:short", "has 2 values, and these 7 are needed"),
            ("my_policies:lost", "finite numbers"),
            ("my_policies:gone", "nothing callable named gone"),
            ("no_module:f", "No module named 'no_module'"),
            ("nowhere", "is not a policy"),
        ],
    )
    def test_a_bad_policy_is_named(self, cli, policies, name, message):
        assert message in cli("evaluate", name, "--task", "stack", "--episodes", 1).stderr


def lerobot_checkpoint(folder, export, root):
    """Write what `lerobot-train` does but the weights, after learning from `export` at `root`."""
    statistics, header, data = json.loads((export / "meta/stats.json").read_text()), {}, b""
    for key in ("action", "observation.state"):
        for name, values in statistics[key].items():
            tensor = np.array(values, "<f4").tobytes()
            span = [len(data), len(data := data + tensor)]
            header[f"{key}.{name}"] = {"dtype": "F32", "shape": [len(values)], "data_offsets": span}
    state_file, text = "normalizer.safetensors", json.dumps(header).encode()
    files = {
        "config.json": {
            "input_features": {"observation.state": {"type": "STATE", "shape": [7]}},
            "output_features": {"action": {"type": "ACTION", "shape": [7]}},
        },
        "train_config.json": {"dataset": {"root": root and str(root)}},
        "policy_preprocessor.json": {
            "steps": [{"registry_name": "normalizer_processor", "state_file": state_file}]
        },
    }
    folder.mkdir()
    (folder / state_file).write_bytes(struct.pack("<Q", len(text)) + text + data)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


@pytest.fixture(scope="module")
def exports(run, chain, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for name, settings in (
        ("delta", "{action: tool_delta, rate_hz: 15}"),
        ("faster", "{action: tool_delta, rate_hz: 30}"),
        ("joints", "{action: joints}"),
    ):
        exported(run, chain / "generated", folder / name, settings)
    return folder


class TestWhatAnActionMeans:
    """Each of the exports has seven numbers in an action, and the policy learnt from `delta`."""

    @pytest.fixture
    def policy(self, exports, tmp_path):
        def with_at_its_path(name):
            return lerobot_checkpoint(tmp_path / "act", exports / "delta", name and exports / name)

        return with_at_its_path

    @staticmethod
    def meaning(policy, like=None):
        definition = choose_interface(open_policy(str(policy)), like)[1].definition
        return definition.action, definition.rate_hz

    def test_the_export_that_it_learnt_from_says(self, policy):
        assert self.meaning(policy("delta")) == ("tool_delta", 15)

    @pytest.mark.parametrize(
        ("at_its_path", "reason"),
        [
            (None, "does not name its training data"),
            ("gone", "no export of ours is there"),
            ("joints", "not the one that it learnt from"),
            ("faster", "not the one that it learnt from"),
        ],
    )
    def test_without_it_only_like_does(self, cli, policy, exports, at_its_path, reason):
        folder = policy(at_its_path)
        message = cli("evaluate", folder, "--task", "stack").stderr
        assert reason in message
        assert "--like EXPORT, or like:=EXPORT" in message
        assert self.meaning(folder, exports / "delta") == ("tool_delta", 15)
        candidate, _ = choose_interface(open_policy(str(folder)), exports / "delta")
        assert (candidate.task, candidate.layout_seeds) == ("stack", (1_000_003,))

    def test_only_like_says_where_the_checkpoint_has_no_statistics(self, policy, exports):
        (folder := policy("joints")).joinpath("policy_preprocessor.json").unlink()
        with pytest.raises(DemoforgeError, match=r"keeps no statistics.*--like EXPORT"):
            self.meaning(folder)
        assert self.meaning(folder, exports / "delta") == ("tool_delta", 15)

    def test_a_like_that_contradicts_what_is_certain_is_refused(self, policy, exports, chain):
        for folder, like in ((policy("delta"), "joints"), (chain / "policy", "delta")):
            with pytest.raises(DemoforgeError, match=r"tool_delta actions at 15 Hz.*Leave out"):
                self.meaning(folder, exports / like)

    def test_settings_must_state_the_action_and_its_rate(self, cli, policy, tmp_path):
        (config := tmp_path / "settings.yaml").write_text("extra: []")
        message = cli("evaluate", policy("gone"), "--task", "stack", "--config", config).stderr
        assert "must give both `action` and `rate_hz`" in message

    def test_damaged_statistics_are_named(self, cli, policy):
        (file := (folder := policy("delta")) / "normalizer.safetensors").write_bytes(b"cut off")
        assert str(file) in cli("evaluate", folder).stderr

    def test_a_function_has_an_exports_defaults_unless_like_says(self, policies, exports):
        assert choose_interface(open_policy("my_policies:still"), None)[1] == ExportSettings()
        assert self.meaning("my_policies:still", exports / "delta") == ("tool_delta", 15)

    def test_a_function_is_kept_off_the_layouts_of_its_export(self, cli, policies, exports):
        words = ("my_policies:still", "--like", exports / "joints", "--seed", 1_000_003)
        assert "trained on layouts" in cli("evaluate", *words).stderr

    def test_a_python_without_lerobot_is_told_how_to_get_it(self, cli, exports, tmp_path):
        (python := tmp_path / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"')
        python.chmod(0o755)
        folder = lerobot_checkpoint(tmp_path / "act", exports / "joints", exports / "joints")
        message = cli("evaluate", folder, "--python", python).stderr
        assert "No module named 'torch'. Install it (pip install lerobot)" in message
