"""Every shipped robot in real physics, and robots that users bring."""

import json
from datetime import datetime

import numpy as np
import pytest
import yaml

from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import built_in_configs
from demoforge_core.config.rig import RigConfig
from demoforge_core.errors import ConfigError
from demoforge_core.robot.description import RobotDescription
from demoforge_core.task import load_task
from demoforge_data.dataset.reader import DatasetReader
from demoforge_robot.kinematics.chain import chain_in_scene
from demoforge_robot.kinematics.forward import Kinematics
from demoforge_rollout.episode import SimEpisode
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.assembly import Scene, build_scene

STL = b"\0" * 80 + (4).to_bytes(4, "little")
for face in ((0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)):
    corners = np.vstack([np.zeros(3), np.eye(3) * 0.05])[list(face)]
    STL += np.vstack([np.zeros(3), corners]).astype("<f4").tobytes() + b"\0\0"


def link(name, shape='<box size="0.04 0.04 0.1"/>'):
    visual = '<visual><geometry><mesh filename="package://gantry/none.dae"/></geometry></visual>'
    return f'<link name="{name}">{visual}<collision><geometry>{shape}</geometry></collision></link>'


def joint(name, kind, parent, child, xyz, axis="0 0 1", ends=(-3, 3), more=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}"/><axis xyz="{axis}"/>{more}'
        f'<limit lower="{ends[0]}" upper="{ends[1]}" effort="200" velocity="1"/></joint>'
    )


URDF = "".join(
    [
        '<robot name="gantry">',
        link("base", '<mesh filename="package://gantry/meshes/foot.stl"/>'),
        *map(link, ("post", "boom")),
        *(link(name, '<box size="0.01 0.01 0.04"/>') for name in ("a", "b")),
        '<link name="tool0"/>',
        joint("lift", "prismatic", "base", "post", "0 0 0.4", ends=(-0.2, 0.5)),
        joint("swing", "revolute", "post", "boom", "0.2 0 0"),
        joint("mount", "fixed", "boom", "tool0", "0.2 0 -0.1"),
        joint("finger", "prismatic", "tool0", "a", "0 0.01 0", "0 1 0", (0, 0.04)),
        joint("thumb", "prismatic", "tool0", "b", "0 -0.01 0", "0 1 0", (-0.04, 0), "MIMIC"),
        "</robot>",
    ]
).replace("MIMIC", '<mimic joint="finger" multiplier="-1"/>')
GANTRY = {
    "model": {"path": "gantry/urdf/gantry.urdf"},
    "joints": ["lift", "swing"],
    "home": [0, 0],
    "flange_site": "tool0",
    "gripper": {"name": "jaws", "joint": "finger", "reversed": True},
}


@pytest.fixture
def gantry(tmp_path):
    for name, content in (("urdf/gantry.urdf", URDF.encode()), ("meshes/foot.stl", STL)):
        (path := tmp_path / "gantry" / name).parent.mkdir(parents=True)
        path.write_bytes(content)
    (tmp_path / "robot.yaml").write_text(yaml.safe_dump({"name": "gantry", "arms": {"z": GANTRY}}))
    return tmp_path / "robot.yaml"


def exercise(robot):
    """Every joint goes 0.1 from home, and every gripper shuts and opens."""
    task = load_task("stack", robot)
    simulation, arms = Simulation(task, build_scene(task)), task.robot.arms
    chains = {name: chain_in_scene(simulation.model, name, arm) for name, arm in arms.items()}
    episode = SimEpisode(simulation, {name: Kinematics(chain) for name, chain in chains.items()})
    episode.reset("", 0, 0)
    moves, grips = np.linspace(0, 0.3, 60).clip(0, 0.1), np.repeat([1.0, 0.0], 30)
    episode.run({n: np.column_stack([np.add.outer(moves, a.home), grips]) for n, a in arms.items()})
    take, readings = episode.take("take_01", datetime.now().astimezone()), simulation.observe()[1]
    for name, arm in arms.items():
        streams = take.arms[name]
        np.testing.assert_allclose(streams.joints.position[-1], np.add(arm.home, 0.1), atol=0.01)
        np.testing.assert_allclose(
            streams.tcp.values[-1, :3], readings[name].tcp.values[:3], atol=1e-6
        )
        if arm.gripper:
            np.testing.assert_allclose(streams.gripper.position[[0, 30, -1]], (0, 1, 0), atol=0.03)
    return simulation


@pytest.mark.parametrize("robot", built_in_configs("robot"))
def test_each_follows_its_targets_and_its_fingers_reach_both_ends(robot):
    exercise(robot)


def test_a_urdf_gets_its_meshes_actuators_and_mimic_joints(gantry):
    data = exercise(str(gantry)).data
    assert data.joint("z/thumb").qpos == pytest.approx(-0.04, abs=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("foot.stl", "toe.stl", "the mesh package://gantry/meshes/toe.stl is not found"),
        ("</robot>", "", "not XML"),
        ('"tool0"', '"tool1"', "no frame 'tool0'. Frames: base, post, boom, tool1"),
        ("<robot ", '<robot xmlns="http://ros.org/wiki/xacro" ', "xacro macros"),
    ],
)
def test_a_urdf_that_cannot_be_used_says_why(gantry, old, new, message):
    (gantry.parent / GANTRY["model"]["path"]).write_text(URDF.replace(old, new))
    with pytest.raises(ConfigError, match=message):
        build_scene(load_task("stack", str(gantry)))


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        ({"like": "ur8e"}, "no robot 'ur8e'. Robots: floating"),
        ({"like": "ur5e", "gripper": "claw"}, "no gripper 'claw'. Grippers: three_finger"),
        ({"like": "ur5e", "carrier": "cart"}, "no mobile base 'cart'"),
        ({"floating": True, "home": [0] * 6}, "needs a gripper"),
        ({"like": "floating", "base_position": [1, 0, 0]}, "`home` places it"),
        ({"joints": ["a"], "home": [0]}, "model is missing"),
    ],
)
def test_a_robot_file_that_cannot_be_right_says_why(arm, message):
    with pytest.raises(ConfigError, match=message):
        parse(RobotDescription, {"name": "mine", "arms": {"arm": arm}}, "mine.yaml")


@pytest.mark.parametrize(("profile", "stopped"), [("ik_pair", False), ("ik_pair_velocity", True)])
def test_a_wall_stops_a_base_unless_it_teleports(profile, stopped):
    task = RigConfig(profile=profile).load_task()
    scene, wall = build_scene(task), '<geom type="box" pos="-0.3 0 0.04" size="0.04 1 0.04"/>'
    walled = Scene(scene.xml.replace("</worldbody>", f"{wall}</worldbody>"), scene.files)
    simulation = Simulation(task, walled)
    simulation.reset("", 0, 0)
    simulation.arms["base"].aim(np.array([-0.2, 0, 0, 0]), 0, ramp_ticks=500)
    simulation.step(600)
    assert simulation.arms["base"].joints[0] == pytest.approx(-0.1 if stopped else -0.2, abs=0.005)


def test_the_franka_stacks_from_a_seven_joint_gello(cli, tmp_path):
    options = ["--robot", "franka", "--takes", 1, "--no-video", "--json", "--out", tmp_path / "d"]
    assert json.loads(cli("dataset", "collect", "stack", *options).stdout)["attempts"] == 1
    take = (dataset := DatasetReader(tmp_path / "d")).read(dataset.take_names()[0])
    assert (take.meta.robot, take.meta.task_success_at_stop) == ("franka", True)
    assert take.arms["arm"].leader.position.shape[1] == 7
    assert cli("train", dataset.path, "--steps", 2, "--out", tmp_path / "policy").exit_code == 0
    brief = "--episodes", 1, "--max-seconds", 0.2, "--workers", 1, "--out", tmp_path / "rollouts"
    assert cli("evaluate", tmp_path / "policy", *brief).exit_code == 0
    rollouts = DatasetReader(tmp_path / "rollouts")
    assert rollouts.meta(*rollouts.take_names()).robot == "franka"


@pytest.mark.parametrize("robot", ["franka", "floating"])
def test_takes_of_a_ur_generate_takes_for_another_robot(cli, stacks, tmp_path, robot):
    options = ["--robot", robot, "--episodes", 3, "--max-attempts", 4, "--workers", 1]
    result = cli("dataset", "generate", stacks.path, *options, "--out", tmp_path / "d")
    assert result.exit_code == 0, result.stderr
    dataset = DatasetReader(tmp_path / "d")
    metas = [dataset.meta(dataset.take_names()[number]) for number in range(3)]
    assert {(meta.robot, meta.task_success_at_stop) for meta in metas} == {(robot, True)}
    assert cli("dataset", "validate", dataset.path).exit_code == 0
