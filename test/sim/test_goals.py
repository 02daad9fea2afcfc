"""Variables, ranges, and conditions on joints, contacts and history, as takes keep them."""

from collections import Counter
from datetime import datetime

import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.assets import AssetStore
from demoforge_data.take.object_joints import object_joints
from demoforge_data.take.success import success_at
from demoforge_data.take.vectors.reader import read_vectors
from demoforge_data.take.vectors.writer import write_vectors
from demoforge_robot.kinematics.chain import chain_in_scene
from demoforge_robot.kinematics.forward import Kinematics
from demoforge_rollout.episode import SimEpisode
from demoforge_sim.replay.take import Replay
from scene_files import CAN, CUBE, FIXED_CABINET, simulate

OBJECTS = {"cabinet": FIXED_CABINET, "cube": CUBE, "can": CAN}
LAYOUT = {
    "cabinet": {"centre": [0.6, 0.3]},
    "cube": {"centre": [0.5, -0.2], "spread": [0.02, 0.02]},
    "can": {"centre": [0.7, -0.2]},
}
SLIDE = {"test": "joint", "object": "cabinet", "joint": "slide"}


def episode_of(simulation):
    arm = simulation.task.robot.arms["arm"]
    episode = SimEpisode(
        simulation, {"arm": Kinematics(chain_in_scene(simulation.model, "arm", arm))}
    )
    episode.reset("", 3, 4)
    return episode


def wait(episode, rows):
    home = episode.simulation.task.robot.arms["arm"].home
    episode.run({"arm": np.tile([*home, 0], (rows, 1))})


def stored(episode, folder):
    write_vectors(folder / "v.h5", episode.take("take_01", datetime.now().astimezone()))
    return read_vectors(folder / "v.h5")


def test_each_attempt_fills_its_own_instruction_goal_and_layout(tmp_path):
    simulation = simulate(
        tmp_path,
        OBJECTS,
        LAYOUT | {"{top}": {"rests_on": "cabinet"}},
        instruction="Put the {top} on the {base}",
        variables={"top": ["cube", "can"], "base": ["cube", "can"]},
        success=[{"test": "touching", "object": "{top}", "other": "{base}"}],
    )
    instructions = [simulation.reset("", 0, attempt).instruction for attempt in range(20)]
    assert set(instructions) == {"Put the can on the cube", "Put the cube on the can"}
    assert min(Counter(instructions).values()) > 4
    assert simulation.reset("", 0, 7).instruction == instructions[7]
    assert simulation.reset("", 0, 0, {"top": "can"}).variables == {"top": "can", "base": "cube"}
    assert (simulation.task.success[0].object, simulation.task.success[0].other) == ("can", "cube")
    assert simulation.world().poses["can"][2] == pytest.approx(0.175, abs=0.001)
    with pytest.raises(DemoforgeError, match=r"no value 'mug'\. Values: cube, can"):
        simulation.reset("", 0, 0, {"top": "mug"})


def test_a_trimmed_take_is_judged_by_its_joints_contacts_and_history(tmp_path):
    on = {"test": "touching", "object": "{item}"}
    rule = [
        {"test": "has_been", "of": SLIDE | {"above": 0.1}},
        SLIDE | {"below": 0.01},
        {"test": "any", "of": [on | {"other": "cabinet"}, on | {"other": "floor"}]},
        {"test": "not", "of": on | {"other": "arm"}},
    ]
    keys = {"success": rule, "variables": {"item": ["cube"]}, "instruction": "Leave the {item}"}
    simulation = simulate(tmp_path, OBJECTS, LAYOUT, **keys)
    episode, verdicts = episode_of(simulation), {}
    forces, bodies = simulation.data.xfrc_applied, simulation.objects.body
    for pull, lift in ((0, 0), (5, 0), (-5, 0), (0, 0.7)):
        forces[bodies["cabinet/drawer"], 0], forces[bodies["cube"], 2] = pull, lift
        wait(episode, episode.rate_hz)
        verdicts[len(episode) / episode.rate_hz] = episode.monitor.holds(episode.world())
    assert verdicts == {1: False, 2: False, 3: True, 4: False}
    take = stored(episode, tmp_path)
    assert {end_s: success_at(take, end_s) for end_s in verdicts} == verdicts
    worlds = simulation.worlds(take.sim.state.qpos, {})
    assert [episode.monitor.holds(w) for w in worlds][:: episode.rate_hz][1:] == [
        *verdicts.values()
    ]
    assert (take.meta.instruction, take.meta.variables) == ("Leave the cube", {"item": "cube"})
    slide = object_joints(take)["cabinet/slide"].values[:, 0]
    assert slide.max() == pytest.approx(0.16, abs=0.01)
    assert take.objects["cabinet/drawer"].values[:, 0] == pytest.approx(0.6 + slide)
    episode.reset("", 0, 0)
    assert not episode.monitor.holds(episode.world())


def test_ranges_are_drawn_for_each_attempt_and_replay_uses_the_same(tmp_path):
    objects = OBJECTS | {"cube": CUBE | {"mass": [0.1, 0.5], "friction": [0.3, 0.6]}}
    keys = {"robot": "ur7e", "servo": {"kp": [0.5, 0.7]}}
    simulation = simulate(tmp_path, objects, LAYOUT, **keys)
    first, model = simulation.reset("", 0, 1).physics, simulation.model
    wait(episode := episode_of(simulation), 10)
    take = stored(episode, tmp_path)
    drawn = take.sim.scene.physics
    assert all(drawn[key] != value for key, value in first.items())
    assert model.body("object-cube").mass[0] == pytest.approx(drawn["objects.cube.mass"])
    assert (
        model.geom_friction[simulation.objects.geoms("cube"), 0] == drawn["objects.cube.friction"]
    )
    nominal = simulation.scene.model.actuator_gainprm[0, 0]
    assert model.actuator_gainprm[0, 0] == pytest.approx(nominal * drawn["servo.kp"])
    (assets := AssetStore(tmp_path)).add(simulation.scene.files.values())
    replay = Replay(take, assets)
    assert (replay.physics_error(), replay.pose_errors().objects) == (0, pytest.approx(0))
