import math
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from demoforge_core.config.base import parse
from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.geometry import poses
from demoforge_core.robot.description import load_robot
from demoforge_core.task import TaskDescription, load_task
from demoforge_core.task.conditions import World
from demoforge_core.task.success import SuccessMonitor

ROBOT = """
name: pair
arms:
  left: &arm
    model: {path: arm.xml}
    joints: [shoulder, elbow]
    home: [0, 1]
    flange_site: flange
    gripper: {name: claw, model: {menagerie: claw/claw.xml}, actuator: motor, joint: finger}
  right: {<<: *arm, base_position: [0, -1, 0]}
"""

TASK = """
name: drop
instruction: Drop the ball in the cup
robot: robots/pair.yaml
objects:
  cup: {mass: 1, radius: 0.1, parts: [{shape: tube, size: [0.05, 0.06, 0.1]}]}
  ball: {mass: 0.1, radius: 0.02, parts: [{shape: sphere, size: [0.02]}]}
layouts:
  near: {cup: {centre: [0.4, 0]}, ball: {centre: [0.4, 0.2]}}
  far: {cup: {centre: [0.6, 0]}, ball: {centre: [0.6, 0.2]}}
cameras:
  wrist: {arm: right, position: [1, 0, 1], look_at: [0, 0, 0]}
success:
  - {test: inside, object: ball, container: cup, radius: 0.05, heights: [0, 0.1]}
  - {test: not_falling, object: ball}
  - {test: gripper_open, arm: left}
operator:
  left:
    - {object: cup, holding: ball}
"""


@pytest.fixture
def write(tmp_path):
    def with_replacement(old="", new=""):
        assert old in ROBOT + TASK
        (tmp_path / "robots").mkdir(exist_ok=True)
        (tmp_path / "robots/pair.yaml").write_text(ROBOT.replace(old, new))
        (tmp_path / "drop.yaml").write_text(TASK.replace(old, new))
        return tmp_path / "drop.yaml"

    return with_replacement


@pytest.fixture
def task(write):
    return load_task(write())


def test_a_task_finds_its_robot_and_the_robot_its_model_from_their_own_folders(task, tmp_path):
    assert task.robot == load_robot(tmp_path / "robots/pair.yaml")
    assert task.robot.arms["right"].model.path == tmp_path / "robots/arm.xml"


def test_a_stored_task_holds_no_path_of_this_machine_and_reads_back(task, tmp_path):
    stored = task.model_dump(mode="json")
    assert str(tmp_path) not in str(stored)
    assert parse(TaskDescription, stored, "stored").model_dump(mode="json") == stored


def test_objects_are_stored_in_name_order(task):
    assert task.object_names == ["ball", "cup"]


def test_the_first_layout_is_the_default(task):
    assert (task.choose_layout(), task.choose_layout("far")) == ("near", "far")
    with pytest.raises(DemoforgeError, match=r"no layout 'wide'\. Layouts: near, far"):
        task.choose_layout("wide")


def test_an_arm_must_be_named_only_if_there_are_several(task, write):
    assert task.robot.choose_arm("right") == "right"
    with pytest.raises(DemoforgeError, match="Name one: left, right"):
        task.robot.choose_arm()
    with pytest.raises(DemoforgeError, match="no arm 'third'"):
        task.robot.choose_arm("third")
    assert load_robot("robots/pair.yaml", write("  right:", "#").parent).choose_arm() == "left"


def test_a_camera_looks_along_its_negative_z_with_y_up(task):
    half = math.sqrt(0.5)
    expected = [[0, -half, half, 1], [1, 0, 0, 0], [0, half, half, 1], [0, 0, 0, 1]]
    assert_allclose(task.cameras["wrist"].pose(), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("in_cup", "speed", "gripper", "succeeded"),
    [
        ((0.04, 0, 0.09), 0, 0, True),
        ((0.04, 0.04, 0.05), 0, 0, False),
        ((0, 0, 0.11), 0, 0, False),
        ((0, 0, -0.01), 0, 0, False),
        ((0, 0, 0.05), -0.1, 0, False),
        ((0, 0, 0.05), 0, 1, False),
    ],
    ids=["inside", "beside", "above", "below", "falling", "held"],
)
def test_success_needs_every_condition_in_the_containers_frame(
    task, in_cup, speed, gripper, succeeded
):
    cup = poses.make_pose([0.4, 0.1, 0.2], poses.rotation_from_rpy(1.0, 0.3, 2.0))
    world = World(
        poses={"cup": poses.flatten(cup), "ball": poses.flatten(cup @ poses.make_pose(in_cup))},
        velocities={"ball": np.array([0, 0, speed])},
        gripper_commands={"left": gripper},
    )
    assert SuccessMonitor(task.success).holds(world) is succeeded


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("home: [0, 1]", "home: [0]", "pair.yaml, arms.left: home has 1 values for 2 joints"),
        ("{path: arm.xml}", "{}", "arms.left.model: give either 'path' or 'menagerie'"),
        ("robots/pair.yaml", "gone.yaml", "gone.yaml: no such robot file"),
        ("container: cup", "container: mug", "container: no object 'mug'. Objects: cup, ball"),
        ("holding: ball", "holding: bal", "operator.left[0].holding: no object 'bal'"),
        ("object: cup, holding", "holding", "'yaw' and 'holding' need an 'object'"),
        ("arm: right", "arm: top", "cameras.wrist.arm: no arm 'top'. Arms: left, right"),
        ("far: {cup", "far: {mug", "layouts.far: no object 'mug'"),
        (", ball: {centre: [0.6, 0.2]}", "", "layouts.far does not place ball"),
        ("size: [0.02]", "size: [0.02, 1]", "ball.parts[0]: a sphere's size is [radius]"),
        ("[0.05, 0.06,", "[0.06, 0.05,", "outer radius must exceed its inner radius"),
        ("shape: sphere", "shape: mesh", "a mesh needs a 'file'"),
        ("size: [0.02]", "size: [0.02], solid: no", "at least one part must be solid"),
        ("mass: 1,", "mass: -1,", "objects.cup.mass: should be greater than 0; got -1"),
        ("position: [1, 0, 1]", "position: [0, 0, 1]", "not lie along 'up'"),
        (
            "test: not_falling",
            "test: still",
            "no test 'still'. Tests: inside, lifted, near, at, upright, not_falling",
        ),
    ],
)
def test_an_impossible_description_is_refused_with_its_key(write, old, new, cause):
    with pytest.raises(ConfigError, match=re.escape(cause)):
        load_task(write(old, new))
