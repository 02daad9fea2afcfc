"""A policy sees the same values in an export, in training, in Gymnasium and live."""

import json
from pathlib import Path

import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_core.robot.description import RobotDescription
from demoforge_core.task import load_task
from demoforge_data.dataset.mix import choose_mix
from demoforge_data.dataset.selection import Selection
from demoforge_data.features.settings import ExportSettings
from demoforge_learn.baseline.examples import StateExamples
from demoforge_learn.baseline.features import features
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.env.simulation import PolicySimulation
from demoforge_learn.env.snapshots import snapshot_at_home
from demoforge_learn.policies import open_policy
from demoforge_learn.training.checkpoint import Checkpoint
from demoforge_robot.kinematics.chain import measure_chain
from demoforge_robot.kinematics.forward import Kinematics
from demoforge_sim.scene.assembly import build_scene
from generating import collected

# Trained on tray_lift by release 4059273. `actions.json` has what that release made it do.
RELEASED = Path(__file__).parents[1] / "released" / "two-arm-policy"


def simulated(task, interface):
    return PolicySimulation(task, build_scene(task), interface)


def at_home(task):
    """What the live runner knows of a robot as it starts."""
    kinematics = {name: Kinematics(measure_chain(arm)) for name, arm in task.robot.arms.items()}
    return snapshot_at_home(task.robot, kinematics, task)


@pytest.fixture(scope="module")
def trays(cli, tmp_path_factory):
    return collected(cli, "tray_lift", tmp_path_factory.mktemp("trays") / "trays")


@pytest.fixture(scope="module")
def with_hand():
    arms = {"arm": {"like": "ur7e", "gripper": "three_finger"}}
    return load_task("stack").with_robot(RobotDescription(name="hand", arms=arms))


@pytest.mark.parametrize(("robot", "width"), [("", 14), ("mobile_ur5e_pair", 25)])
def test_a_hands_fingers_are_seen_live_as_in_evaluation(with_hand, robot, width):
    task = load_task("stack", robot) if robot else with_hand
    simulation, now = simulated(task, ExportSettings()), at_home(task)
    live = PolicyInterface.as_exported(ExportSettings(), now, {})
    assert live.columns() == simulation.interface.columns()
    simulation.interface.check_against(now, {}, "this rig")
    state = live.builder().observation(live.builder().last_row(now), {})["observation.state"]
    assert state.shape == (width,)
    assert state == pytest.approx(simulation.reset("", 0, 0)["observation.state"], abs=0.02)


def test_a_policy_for_jaws_is_refused_by_a_hand_before_it_starts(with_hand):
    jaws = PolicyInterface.as_exported(ExportSettings(), at_home(load_task("stack")), {})
    with pytest.raises(DemoforgeError, match=r"shape \(7,\).*this rig has \(14,\)"):
        jaws.check_against(at_home(with_hand), {}, "this rig")


def test_the_baseline_sees_both_tools_in_the_frame_of_the_objects(trays):
    (name,) = trays.take_names()
    examples = StateExamples.read(choose_mix([trays], (), Selection()), lambda: None, "joints")
    scene = trays.stored(name).scene
    simulation = simulated(load_task("tray_lift"), examples.interface)
    seen = simulation.reset(scene.layout, scene.layout_seed, scene.layout_attempt)
    tools = np.array(list(simulation.episode.world().tools.values()))
    assert seen["observation.world_tool_pose"].reshape(2, 7)[:, :3] == pytest.approx(tools)
    (inputs,) = features(examples.interface, {key: row[None] for key, row in seen.items()})
    # By the take's first row, the operator's hand has already trembled.
    for row, tolerance_m in ((inputs, 1e-6), (examples.inputs[0], 0.005)):
        triples = np.lib.stride_tricks.sliding_window_view(row, 3)
        for offset in seen["observation.environment_state"][:3] - tools:
            assert np.abs(triples - offset).max(axis=1).min() < tolerance_m


def test_a_released_policy_acts_as_it_did():
    candidate = open_policy(str(RELEASED))
    simulation, policy = simulated(load_task("tray_lift"), candidate.interface), candidate.load()
    observation, actions = simulation.reset("narrow", 0, 0), []
    for _ in range(3):
        for action in policy(observation):
            actions.append(action)
            observation = simulation.step(action)
    assert np.allclose(actions, json.loads((RELEASED / "actions.json").read_text()), atol=1e-5)


def test_a_released_policy_goes_on_training_in_the_frames_that_it_knows(trays):
    like = Checkpoint.load(RELEASED).description.interface
    examples = StateExamples.read(choose_mix([trays], (), Selection()), lambda: None, like=like)
    assert examples.interface.extra == like.extra
    assert list(like.extra) == ["tool_pose", "objects"]
