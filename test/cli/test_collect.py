"""`dataset collect`: its workers, and what it says and keeps of failures."""

import json
import re

import numpy as np
import pytest
import yaml

import demoforge
from demoforge_data.dataset.reader import DatasetReader

PINCH = [{"offset": [0, 0, -0.01], "speed": 1}]


def write_task(folder, script, success, centre=(0.47, 0), spread=(0, 0)):
    task = {
        "name": "poke",
        "instruction": "Poke",
        "robot": "ur7e",
        "objects": {"cube": {"mass": 0.1, "parts": [{"shape": "box", "size": [0.02] * 3}]}},
        "layouts": {"only": {"cube": {"centre": list(centre), "spread": list(spread)}}},
        "placement": {"drop_height": 0.001, "settle_s": 0.05},
        "success": success,
        "operator": {"arm": script},
    }
    path = folder / "poke.yaml"
    path.write_text(yaml.safe_dump(task))
    return path


@pytest.fixture
def lottery(tmp_path):
    """A task that succeeds if the cube happens to start on the left."""
    left = {"test": "at", "object": "cube", "position": [0.47, 0.1, 0.02], "distance": 0.1}
    return write_task(
        tmp_path, PINCH, [{"test": "gripper_open", "arm": "arm"}, left], spread=(0, 0.1)
    )


def takes_of(path):
    dataset = DatasetReader(path)
    return [dataset.stored(name).take() for name in dataset.take_names()]


def test_failures_are_named_and_kept_apart(cli, lottery, tmp_path):
    options = ("--takes", 2, "--seed", 2, "--no-video", "--keep-failed", "--out", tmp_path / "out")
    told = json.loads(cli("dataset", "collect", lottery, *options, "--json").stdout)
    failed = takes_of(tmp_path / "out" / "failed")
    assert len(failed) == len(told["failures"]) == told["attempts"] - 2 > 0
    assert {(each["arm"], each["step"], each["condition"]) for each in told["failures"]} == {
        ("arm", 0, 1)
    }
    assert all("success[1] lacked at (cube) by 0." in take.meta.notes for take in failed)
    assert {take.meta.verdict for take in failed} == {"reject"}
    assert [take.meta.take_index for take in takes_of(tmp_path / "out")] == [1, 2]

    again = cli("dataset", "collect", lottery, *options, "--force")
    assert again.exit_code == 0, again.stderr
    assert "failed at operator.arm[0]: " in again.stderr


@pytest.mark.slow
def test_the_takes_do_not_depend_on_the_workers(lottery, tmp_path):
    results = [
        demoforge.collect(
            lottery, 3, seed=2, imperfect=True, video=False, workers=n, out=tmp_path / str(n)
        )
        for n in (1, 2)
    ]
    assert results[0].failures == results[1].failures != {}
    for one, two in zip(*(takes_of(result.path) for result in results), strict=True):
        assert np.array_equal(one.sim.state.qpos, two.sim.state.qpos)
        assert (one.sim.scene, one.meta.take_index) == (two.sim.scene, two.meta.take_index)


def test_it_gives_up_with_the_last_cause(cli, tmp_path):
    task = write_task(tmp_path, [{"pause_s": 0}], [{"test": "gripper_closed", "arm": "arm"}])
    result = cli("dataset", "collect", task, "--takes", 1, "--no-video", "--out", tmp_path / "out")
    assert re.search(
        r"only 0 of 10 attempts succeeded\. In the last, operator\.arm\[0\]: .* "
        r"success\[0\] lacked gripper_closed",
        result.stderr,
    )
