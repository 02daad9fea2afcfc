"""A task's variables and its objects' joints, in Gymnasium, the baseline and `evaluate`."""

import json

import gymnasium
import pytest

import demoforge
from demoforge_learn.training.checkpoint import Checkpoint

LISTENER = """
class Listener:
    instruction = ""

    def __call__(self, observation):
        with open(__file__ + ".heard", "a") as file:
            print(self.instruction, file=file)
        return [observation["observation.state"]] * 9
"""


def test_an_environment_says_what_is_asked_in_words_and_in_numbers():
    with gymnasium.make("demoforge/sort-v0") as env:
        asked = {"item": "can", "colour": "white"}
        observation, info = env.reset(seed=0, options={"variables": asked})
        assert (info["instruction"], info["variables"]) == ("Put the can in the white bowl", asked)
        assert observation["observation.variables"].tolist() == [0, 1, 0, 0, 1]
        assert len({env.reset()[1]["instruction"] for _ in range(8)}) > 2
        with pytest.raises(demoforge.DemoforgeError, match="cube, can, sponge"):
            env.reset(options={"variables": {"item": "mug"}})


def test_an_environment_shows_how_far_a_lid_is_open():
    with gymnasium.make("demoforge/coffee-v0") as env:
        (angle,) = env.reset(seed=0)[0]["observation.object_joints"]
    assert abs(angle) > 1


def test_each_instruction_is_given_in_turn_and_has_its_own_rate(cli, tmp_path):
    (tmp_path / "listener.py").write_text(LISTENER)
    options = ("--task", "sort", "--episodes", 7, "--max-seconds", 0.1, "--json")
    result = json.loads(cli("evaluate", f"{tmp_path}/listener.py:Listener", *options).stdout)
    rates = result["by_instruction"]
    assert [rate["episodes"] for rate in rates] == [2, 1, 1, 1, 1, 1]
    heard = (tmp_path / "listener.py.heard").read_text().splitlines()
    assert heard[:6] == [rate["instruction"] for rate in rates]
    assert len(set(heard)) == 6


def test_the_baseline_learns_from_the_variables(tmp_path):
    demoforge.collect("sort", takes=1, video=False, out=tmp_path / "takes")
    demoforge.train(tmp_path / "takes", steps=2, out=tmp_path / "policy")
    columns = Checkpoint.load(tmp_path / "policy").description.interface.extra["variables"]
    assert columns[:2] == ("item=cube", "item=can")
    assert len(demoforge.evaluate(tmp_path / "policy", 2, max_seconds=0.1).by_instruction) == 2
