"""A few steps of the real `lerobot-train` on our export, and that checkpoint in our simulation."""

import json
import os
import shutil
import subprocess
import sys

import pytest

TINY_ACT = {
    "type": "act",
    "device": "cpu",
    "push_to_hub": "false",
    "pretrained_backbone_weights": "null",
    "chunk_size": 10,
    "n_action_steps": 10,
    "dim_model": 32,
    "dim_feedforward": 32,
    "n_heads": 2,
    "n_encoder_layers": 1,
    "n_vae_encoder_layers": 1,
}


def train(export, out):
    options = {"dataset.repo_id": "local/export", "dataset.root": export, "output_dir": out}
    options |= {"steps": 5, "batch_size": 4, "num_workers": 0}
    options |= {f"policy.{key}": value for key, value in TINY_ACT.items()}
    command = [sys.executable, "-m", "lerobot.scripts.lerobot_train"]
    subprocess.run([*command, *(f"--{key}={value}" for key, value in options.items())], check=True)
    return out


def evaluate(policy, *words):
    """By the workspace's demoforge, with this Python for the policy."""
    options = ["--episodes", "2", "--max-seconds", "1", "--python", sys.executable, "--json"]
    environment = os.environ | json.loads(os.environ["WORKSPACE"])
    command = ["demoforge", "evaluate", policy, *options, *words]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def run(exports, tmp_path_factory):
    return train(exports / "filmed-lerobot", tmp_path_factory.mktemp("train") / "run")


def test_its_checkpoint_drives_our_arm_from_images_and_state(run, tmp_path):
    result = evaluate(run, "--out", tmp_path / "rollouts")
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert (report["task"], report["episodes"], report["success_rate"]) == ("stack", 2, 0)
    assert len(list((tmp_path / "rollouts" / "takes").iterdir())) == 2


@pytest.fixture
def moved(run, tmp_path):
    """A checkpoint without the export that it was trained on."""
    folder = shutil.copytree(run / "checkpoints/last/pretrained_model", tmp_path / "policy")
    (folder / "train_config.json").unlink()
    return folder


def test_without_its_export_it_is_refused_until_like_names_it(moved, exports):
    assert "--like EXPORT" in evaluate(moved, "--task", "stack").stderr
    result = evaluate(moved, "--like", exports / "filmed-lerobot")
    assert result.returncode == 0, result.stderr


def test_its_statistics_tell_another_export_from_its_own(moved, exports, tmp_path):
    other = shutil.copytree(exports / "filmed-lerobot", tmp_path / "other")
    statistics = json.loads((other / "meta/stats.json").read_text())
    statistics["action"]["mean"][0] += 0.001
    (other / "meta/stats.json").write_text(json.dumps(statistics))
    (moved / "train_config.json").write_text(json.dumps({"dataset": {"root": str(other)}}))
    assert "not the one that it learnt from" in evaluate(moved).stderr


def test_other_observations_are_refused_with_both_shapes(moved, tmp_path):
    (tmp_path / "big.yaml").write_text(
        "{action: joints, rate_hz: 30, cameras: [cam1], size: 128x72, extra: [objects]}"
    )
    message = evaluate(moved, "--task", "stack", "--config", tmp_path / "big.yaml").stderr
    assert "observation.images.cam1 of shape (36, 64, 3)" in message
    assert "(72, 128, 3)" in message


def test_a_checkpoint_that_names_a_class_is_not_loaded(moved):
    (moved / "policy_preprocessor.json").write_text('{"steps": [{"class": "my.Step"}]}')
    assert "may run no code" in evaluate(moved, "--task", "stack").stderr
