"""A small arm with five joints: its IK, its controller's defaults, and its teleoperation."""

import math
from pathlib import Path

import numpy as np
import pytest

from demoforge_control.controller.config import ControllerConfig, load_controller_config
from demoforge_core.geometry.poses import make_pose, moved, rotation_from_rpy
from demoforge_core.robot.description import load_robot
from demoforge_core.streams.refusal import RefusalCode
from demoforge_core.streams.samples import JointSample
from demoforge_robot.ik.path import OutOfReachError, PathIk
from demoforge_robot.kinematics.chain import measure_chain
from demoforge_robot.kinematics.jaws import toward_fixed_jaw
from demoforge_robot.model.assembly import robot_model
from teleop_loop import Loop, gap

ROBOT = str(Path(__file__).parents[1] / "support/five_joints.yaml")
ARM = load_robot(ROBOT).arms["arm"]
CHAIN, HOME = measure_chain(ARM), np.array(ARM.home)
IK = PathIk(CHAIN)
forward = IK.kinematics.forward


def pointing_down(position, roll=0.0, yaw=0.0):
    """The roll leans the tool out of the arm's plane, which five joints cannot do."""
    return make_pose(position, rotation_from_rpy(roll, 0, yaw) @ rotation_from_rpy(pitch=math.pi))


def test_a_pose_that_the_arm_can_take_is_met_whole():
    rng = np.random.default_rng(0)
    for joints in HOME + rng.uniform(-0.5, 0.5, (20, 5)):
        assert (gap(forward(IK.reach(forward(joints), HOME)), forward(joints)) < 1e-4).all()


def test_a_path_that_it_can_only_nearly_take_keeps_its_positions_and_loses_only_the_lean():
    poses = np.array([pointing_down((0.2, 0, z), roll=0.3) for z in np.linspace(0.1, 0.02, 9)])
    for joints, pose in zip(IK.follow(poses, HOME), poses, strict=True):
        assert gap(forward(joints), pose) == pytest.approx((0, 0.3), abs=1e-4)


def test_the_tool_leans_out_to_reach_further_and_beyond_that_the_shortfall_is_told():
    far = pointing_down((0.37, 0, 0.12))
    distance, angle = gap(forward(IK.reach(far, HOME)), far)
    # With the elbow straight, links of 0.3 m and 0.12 m span 0.37 m at this angle.
    least = math.pi / 2 - math.acos((0.37**2 + 0.12**2 - 0.3**2) / (2 * 0.37 * 0.12))
    assert distance < 1e-4
    assert least <= angle < least + 0.02
    with pytest.raises(OutOfReachError) as caught:
        IK.reach(pointing_down((0.5, 0, 0.12)), HOME)
    assert caught.value.shortfall_m == pytest.approx(0.08, abs=0.002)


def test_the_wrist_does_not_spin_to_gain_a_little_reach():
    ik = PathIk(measure_chain(ARM.model_copy(update={"tool": (0.012, 0, 0.075)})))
    joints = HOME + np.array([0, 0, 0, 0, 1])
    start = ik.kinematics.forward(joints)
    for metres in np.linspace(0, 0.3, 16):
        joints = ik.toward(moved(start, np.array([metres, 0, 0]), np.zeros(3)), joints)
        assert 0.8 < joints[4] < 1.2


@pytest.mark.parametrize("robot", ["ur7e", "ur5e", "floating", "mobile_ur5e"])
def test_a_full_sized_robot_keeps_every_value(robot):
    config = load_controller_config()
    for arm in load_robot(robot).arms.values():
        assert config.for_arm(measure_chain(arm)) == config


def test_built_in_limits_shrink_once_and_a_users_own_numbers_do_not():
    assert CHAIN.size == pytest.approx(0.5)
    sized = load_controller_config().for_arm(CHAIN)
    below, column = sized.keep_out
    assert (below.height, column.radius) == pytest.approx((-0.01, 0.1))
    assert sized.v_max == pytest.approx(0.16 * math.sqrt(0.5))
    assert sized.for_arm(CHAIN) == sized
    own = ControllerConfig(v_max=0.2, keep_out=[{"shape": "column", "radius": 0.15}]).for_arm(CHAIN)
    assert (own.v_max, own.keep_out[0].radius) == (0.2, 0.15)
    assert own.max_excursion_m == sized.max_excursion_m < 0.5


def test_the_fixed_jaw_is_found_and_fingers_that_both_move_have_none():
    way = toward_fixed_jaw(robot_model(load_robot(ROBOT)), "arm", ARM)
    assert way == pytest.approx((-1, 0, 0), abs=1e-4)
    for robot in map(load_robot, ("ur7e", "floating")):
        assert toward_fixed_jaw(robot_model(robot), "arm", robot.arms["arm"]) is None


def test_a_hand_leads_the_position_and_the_arm_comes_back_from_beyond_its_reach():
    loop = Loop("ik", ROBOT).hands_at_the_tools().engage()
    start = loop.poses["right"]
    loop.poses["right"] = moved(start, np.array([0.03, 0, -0.05]), np.array([0.3, 0, 0]))
    loop.run(0.8)
    assert loop.error("arm") == pytest.approx((0, 0.3), abs=1e-3)
    assert loop.controllers["arm"].status is None
    loop.poses["right"] = moved(start, np.array([0.4, 0, 0]), np.zeros(3))
    loop.run(2)
    assert loop.controllers["arm"].status.code is RefusalCode.OUT_OF_REACH
    loop.poses["right"] = start
    loop.run(2)
    assert loop.command("arm").position == pytest.approx(HOME, abs=1e-3)
    assert np.ptp(loop.commands("arm", -20), axis=0).max() == 0


def test_a_leader_in_another_posture_still_moves_the_tool_by_as_much():
    loop = Loop("gello_ur", ROBOT)
    leader = HOME + np.array([0.5, 0.1, -0.2, -0.3, 0.4])
    loop.leaders["arm"] = JointSample(0, leader, 0.0)
    loop.run(0.3)
    loop.engage()
    later = leader + np.array([0.1, 0.1, 0.05, 0, 0])
    loop.leaders["arm"] = JointSample(0, later, 0.0)
    loop.run(1.5)
    shift = (forward(later) - forward(leader))[:3, 3]
    assert (loop.tool("arm") - forward(HOME))[:3, 3] == pytest.approx(shift, abs=5e-4)
