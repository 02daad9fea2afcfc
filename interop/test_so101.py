"""An SO-101 recording of LeRobot's own, mixed with simulated takes and given back to LeRobot."""

import json
import os

import numpy as np
import pytest
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.robots.so_follower import SOFollower
from test_training import evaluate, train

import so_arm_files as so

pytestmark = pytest.mark.skipif(
    not os.environ.get("MENAGERIE_ROOT"), reason="MENAGERIE_ROOT does not give the SO-101's model"
)
VECTOR = {"dtype": "float32", "shape": (6,), "names": so.NAMES}
FRONT = {"dtype": "video", "shape": (48, 64, 3), "names": ["height", "width", "channels"]}
CAMERA = "observation.images.front"


def record(root):
    features = dict.fromkeys(so.VECTORS, VECTOR) | {CAMERA: FRONT}
    dataset = LeRobotDataset.create(
        "local/real", 30, root=root, features=features, robot_type=SOFollower.name
    )
    rows = [so.in_degrees(each).astype(np.float32) for each in so.ticks(0)]
    for number, vectors in enumerate(zip(*rows, strict=True)):
        image = np.full(FRONT["shape"], 5 * number, np.uint8)
        frame = dict(zip(so.VECTORS, vectors, strict=True))
        dataset.add_frame(frame | {CAMERA: image, "task": "Stack the cubes"})
    dataset.save_episode()
    dataset.finalize()
    return rows


def test_a_mix_in_robot_units_is_lerobots_own_and_its_policy_runs_here(demoforge, tmp_path):
    recorded, real, made, mix = (tmp_path / name for name in ("recorded", "real", "made", "mix"))
    rows = record(recorded)
    (config := tmp_path / "front.yaml").write_text("cameras: [front]")
    options = "--to", "lerobot", "--robot-units", "--config", config, "--out", mix
    for words in (
        ("import", recorded, "--robot", "so101", "--out", real),
        ("collect", "so101_stack", "--takes", 1, "--video-size", "64x48", "--out", made),
        ("convert", real, made, "--share", 1, "--share", 1, *options),
    ):
        result = demoforge("dataset", *words)
        assert result.returncode == 0, result.stderr

    dataset = LeRobotDataset("local/mix", root=mix, video_backend="pyav")
    assert dataset.meta.robot_type == SOFollower.name
    assert all(dataset.features[key] == VECTOR for key in so.VECTORS)
    repeats = [each for each in dataset.meta.episodes if not each["simulated"]]
    assert sum(each["length"] for each in repeats) / len(dataset) == pytest.approx(0.5, abs=0.025)
    for episode in repeats:
        assert episode["source_dataset"] == "real"
        for number in (0, 17, 39):
            row = dataset[episode["dataset_from_index"] + number]
            assert row[CAMERA].mean() * 255 == pytest.approx(5 * number, abs=2.4)
            for key, values in zip(so.VECTORS, rows, strict=True):
                np.testing.assert_allclose(row[key], values[number], atol=0.01)

    result = evaluate(train(mix, tmp_path / "run"))
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["task"] == "so101_stack"
