"""`robot list` and `robot validate`."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

import demoforge
from arm_models import JOINTS, KEYS, write_mjcf, write_urdf
from demoforge_core.errors import ConfigError
from demoforge_core.robot.description import load_robot

FIVE_JOINTS = Path(__file__).parents[1] / "support/five_joints.xml"


def write_robot(model, **changes):
    """Write the right file for one of our arms, with other keys. None leaves a key out."""
    arm = {"model": {"path": model.name}} | KEYS | changes
    arm = {key: value for key, value in arm.items() if value is not None}
    path = model.with_name("robot.yaml")
    path.write_text(yaml.safe_dump({"name": "ours", "arms": {"arm": arm}}))
    return path


def saved_proposal(result, folder):
    (path := folder / "proposed.yaml").write_text(result.proposal)
    return path


def test_list_gives_each_arms_joints_and_gripper(cli):
    robots = {each["name"]: each for each in json.loads(cli("robot", "list", "--json").stdout)}
    assert len(robots["so101"]["joints"]["arm"]) == 5
    assert list(robots["mobile_ur5e_pair"]["grippers"]) == ["right", "left"]
    assert list(robots) == [entry.name for entry in demoforge.list_robots()]
    assert "robotiq_2f85" in cli("robot", "list").stdout


def test_a_bare_model_gets_a_whole_file_that_is_valid(tmp_path):
    result = demoforge.validate_robot(write_urdf(tmp_path))
    keys = result.proposed_keys["arm"]
    assert result.valid
    assert (keys["joints"], keys["tool"]) == (JOINTS, [0, 0, 0.104])
    assert (keys["gripper.joint"], keys["gripper.reversed"]) == ("left", True)
    again = demoforge.validate_robot(saved_proposal(result, tmp_path))
    assert (again.errors, again.warnings, again.proposal) == ([], [], None)
    topics = [line.split(":")[0] for line in again.passed]
    assert topics == [f"arm, {each}" for each in ("frames", "home", "reach", "servo", "grasp")]


@pytest.mark.parametrize(
    ("changes", "message", "key"),
    [
        ({"tool": None}, "frames: the grasp frame is not between the fingers", "tool"),
        ({"flange_rpy": None}, "frames: the fingers point 90° away", "flange_rpy"),
        ({"gripper": KEYS["gripper"] | {"reversed": False}}, "opens when", "gripper.reversed"),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                ({"gripper": KEYS["gripper"] | {"grasp_yaw": 0}}, "open 90°", "gripper.grasp_yaw"),
                ({"home": [0, 1, 0, 0, 0.57, 0]}, "touches the floor", "home"),
                ({"home": [0, 0, 0, 0, 0, 0]}, "singularity", "home"),
                ({"home": None}, "arms.arm: it lacks home", "home"),
                ({"gripper": None}, "it lacks gripper.name, gripper.joint", "gripper.joint"),
                ({"gripper": KEYS["gripper"] | {"strength": 0.01}}, "slips", "gripper.strength"),
            ]
        ),
    ],
)
def test_a_wrong_or_missing_key_is_named_and_mended(tmp_path, changes, message, key):
    result = demoforge.validate_robot(write_robot(write_mjcf(tmp_path), **changes))
    assert message in " ".join(result.errors)
    assert key in result.proposed_keys["arm"]
    assert result.proposal_errors == []
    assert demoforge.validate_robot(saved_proposal(result, tmp_path)).valid


@pytest.mark.slow
def test_a_servo_that_rings_is_named_and_replaced(tmp_path):
    model = write_mjcf(tmp_path, arm_motor='<position joint="{}" kp="5"/>')
    result = demoforge.validate_robot(write_robot(model))
    assert any(error.startswith("arm, servo: ") for error in result.errors)
    assert result.proposed_keys == {"arm": {"actuators": "replaced"}}


@pytest.mark.slow
def test_one_moving_jaw_is_told_from_the_arm_and_its_proposal_collects(cli, tmp_path):
    # The mount stands further from the wrist than the fixed jaw does.
    mount = '<geom type="box" size="0.01 0.003 0.003" pos="0 0.08 0.01" mass="0"/>'
    text = FIVE_JOINTS.read_text().replace('<body name="jaw"', mount + '<body name="jaw"')
    (model := tmp_path / "five.xml").write_text(text)
    result = demoforge.validate_robot(model)
    assert result.valid
    assert result.proposed_keys["arm"]["tool"] == [0, 0, 0.075]
    assert result.proposed_keys["arm"]["joints"] == ["pan", "shoulder", "elbow", "pitch", "roll"]
    options = ["--takes", 1, "--no-video", "--out", tmp_path / "takes"]
    robot = saved_proposal(result, tmp_path)
    collected = cli("dataset", "collect", "so101_stack", "--robot", robot, *options)
    assert collected.exit_code == 0, collected.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", ["franka", "floating_pair", "mobile_ur5e_pair", "ur7e_pair"])
def test_built_in_robots_pass(name):
    result = demoforge.validate_robot(name)
    assert (result.errors, result.warnings, result.proposal) == ([], [], None)


@pytest.mark.slow
def test_the_command_draws_the_frames_and_replaces_only_its_own_picture(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    robot = write_robot(write_mjcf(tmp_path), tool=None)
    printed = cli("robot", "validate", robot)
    assert printed.exit_code == 1
    assert yaml.safe_load(printed.stdout.split("\n\n")[1])["arms"]["arm"]["tool"] == [0, 0, 0.104]
    pixels = np.array(Image.open("ours_frames.png"))
    for view in np.split(pixels, 3, axis=1):
        assert (view == (0x20, 0x60, 0xFF)).all(axis=2).sum() > 30
    document = json.loads(cli("robot", "validate", robot, "--json").stdout)
    assert (document["valid"], document["picture"]) == (False, str(tmp_path / "ours_frames.png"))
    Image.new("RGB", (1, 1)).save("photo.png")
    assert "--force" in cli("robot", "validate", robot, "--out", "photo.png").stderr
    assert Image.open("photo.png").size == (1, 1)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("none.urdf", None, "no such model file"),
        ("cut.xml", "<mujoco><worldbody>", "cut.xml"),
        ("box.xml", "<mujoco><worldbody><geom size='1'/></worldbody></mujoco>", "no chain of 3"),
        ("list.yaml", "[1, 2]", "should be keys with values"),
        ("r.yaml", "name: r\narms: {arm: {model: arm.xml}}", "arms.arm.model: should be keys"),
    ],
)
def test_a_file_that_is_no_robot_is_named(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_text(content)
    result = demoforge.validate_robot(tmp_path / name)
    assert not result.valid
    assert message in result.errors[0]


def test_an_arm_can_be_like_another_file_but_not_its_own(tmp_path):
    write_robot(write_mjcf(tmp_path))
    (pair := tmp_path / "pair.yaml").write_text("name: p\narms: {a: {like: robot.yaml}}")
    assert load_robot(pair).arms["a"].model.path == tmp_path / "arm.xml"
    pair.write_text("name: p\narms: {a: {like: pair.yaml}}")
    with pytest.raises(ConfigError, match=r"leads back to pair\.yaml"):
        load_robot(pair)
