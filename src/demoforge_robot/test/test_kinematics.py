"""The UR7e's kinematics, against its DH table."""

import math

import mujoco
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import invert, make_pose, rotation_vector, wrap
from demoforge_core.robot.description import load_robot
from demoforge_robot.ik.analytic import AnalyticIk
from demoforge_robot.kinematics.chain import Chain, measure_chain
from demoforge_robot.kinematics.forward import CHARACTERISTIC_LENGTH_M, Kinematics
from demoforge_robot.model.assembly import BASE_SITE, TCP_SITE, attach_robot, compile_spec

ROBOT = load_robot("ur7e")
ARM = ROBOT.arms["arm"]
CHAIN = measure_chain(ARM)
KINEMATICS, IK = Kinematics(CHAIN), AnalyticIk(CHAIN)
HOME = np.array(ARM.home)

DH_D = (0.1625, 0, 0, 0.1333, 0.0997, 0.0996)
DH_A = (0, -0.425, -0.3922, 0, 0, 0)
DH_ALPHA = (math.pi / 2, 0, 0, math.pi / 2, -math.pi / 2, 0)
TOOL_M = 0.174
MICROMETRE = 1e-6

postures = st.tuples(*[st.floats(-math.tau, math.tau)] * 6).map(np.array)


def dh_tool(joints):
    pose = np.eye(4)
    for theta, d, a, alpha in zip(joints, DH_D, DH_A, DH_ALPHA, strict=True):
        ct, s, ca, sa = math.cos(theta), math.sin(theta), math.cos(alpha), math.sin(alpha)
        pose = pose @ [
            [ct, -s * ca, s * sa, a * ct],
            [s, ct * ca, -ct * sa, a * s],
            [0, sa, ca, d],
            [0, 0, 0, 1],
        ]
    return pose @ make_pose((0, 0, TOOL_M))


def finite_difference_jacobian(joints, step=1e-6):
    columns = []
    for nudge in np.eye(6) * step:
        after, before = dh_tool(joints + nudge), dh_tool(joints - nudge)
        shift = (after[:3, 3] - before[:3, 3]) / CHARACTERISTIC_LENGTH_M
        columns.append([*shift, *rotation_vector(after[:3, :3] @ before[:3, :3].T)])
    return np.transpose(columns) / (2 * step)


def assert_same_pose(actual, expected):
    assert math.dist(actual[:3, 3], expected[:3, 3]) < MICROMETRE
    assert abs(actual[:3, :3] - expected[:3, :3]).max() < 1e-6


@given(postures)
def test_the_tool_is_within_a_micrometre_of_the_dh_table(joints):
    assert_same_pose(KINEMATICS.forward(joints), dh_tool(joints))


def test_at_home_the_tool_is_where_the_reference_rig_has_it():
    assert KINEMATICS.forward(HOME)[:3, 3] == pytest.approx((0.4827, 0.0447, 0.2889), abs=5e-5)


def test_each_arm_in_a_scene_keeps_to_the_dh_table_from_its_own_base():
    moved = ARM.model_copy(update={"base_position": (1.0, -0.5, 0.2), "base_yaw": math.pi / 2})
    scene = mujoco.MjSpec()
    attach_robot(scene, ROBOT.model_copy(update={"arms": {"left": ARM, "right": moved}}))
    model = compile_spec(scene)
    data, rng = mujoco.MjData(model), np.random.default_rng(0)

    def site(name):
        return make_pose(data.site(name).xpos, data.site(name).xmat.reshape(3, 3))

    for arm in ["left", "right"] * 50:
        joints = rng.uniform(-math.pi, math.pi, 6)
        for name, angle in zip(ARM.joints, joints, strict=True):
            data.joint(f"{arm}/{name}").qpos = angle
        mujoco.mj_kinematics(model, data)
        in_base = invert(site(f"{arm}/{BASE_SITE}")) @ site(f"{arm}/{TCP_SITE}")
        assert_same_pose(in_base, dh_tool(joints))
    quarter_turn = [[0, -1, 0], [1, 0, 0], [0, 0, 1]]
    assert_same_pose(site(f"right/{BASE_SITE}"), make_pose(moved.base_position, quarter_turn))
    assert model.actuator("right/robotiq_2f85/fingers_actuator").id == model.nu - 1


@given(postures)
def test_sigma_min_and_branch_are_those_of_the_finite_difference_jacobian(joints):
    jacobian, posture = finite_difference_jacobian(joints), KINEMATICS.posture(joints)
    assert posture.sigma_min == pytest.approx(np.linalg.svd(jacobian)[1][-1], abs=1e-7)
    if posture.sigma_min > 1e-3:
        assert posture.branch == (np.linalg.det(jacobian) > 0)


@pytest.mark.parametrize("joint", [2, 4], ids=["elbow", "wrist_2"])
def test_a_straight_joint_is_a_singularity_between_two_branches(joint):
    before, at, after = (
        KINEMATICS.posture(np.where(np.arange(6) == joint, angle, HOME))
        for angle in (-0.01, 0, 0.01)
    )
    assert at.sigma_min < 1e-9 < min(before.sigma_min, after.sigma_min)
    assert before.branch != after.branch


@given(postures)
def test_ik_of_fk_gives_the_same_joints_first_with_their_whole_turns(joints):
    assume(KINEMATICS.posture(joints).sigma_min > 1e-3)
    assert next(IK.solutions(dh_tool(joints), joints + 1e-4)) == pytest.approx(joints, abs=1e-6)


@given(postures, postures)
def test_every_ik_solution_is_exact_and_the_nearest_comes_first(joints, near):
    solutions = list(IK.solutions(dh_tool(joints), near))
    for solution in solutions:
        assert_same_pose(dh_tool(solution), dh_tool(joints))
        assert abs(solution - near).max() <= math.pi + 1e-9
    distances = [np.linalg.norm((solution - near) * ARM.ik_weights) for solution in solutions]
    assert (np.diff(distances) > -1e-9).all()


def test_home_has_eight_branches_of_shoulder_elbow_and_wrist():
    solutions = wrap(np.array(list(IK.solutions(dh_tool(HOME), HOME))))
    branches = {(round(pan, 6), elbow > 0, wrist > 0) for pan, _, elbow, _, wrist, _ in solutions}
    assert len(solutions) == len(branches) == 8
    assert len({pan for pan, _, _ in branches}) == 2


def test_a_pose_out_of_reach_has_no_solution_rather_than_a_near_miss():
    assert not list(IK.solutions(make_pose((1.5, 0, 0.3)), HOME))


def test_an_arm_with_no_closed_form_is_refused():
    five = {key: getattr(CHAIN, key)[:5] for key in ("joints", "axes", "origins", "weights")}
    skewed = {"axes": np.linalg.qr(np.random.default_rng(0).normal(size=(6, 3, 3)))[0][:, 0]}
    for change in (five, skewed):
        with pytest.raises(ConfigError, match=r"shoulder_pan_joint, .* no closed-form IK"):
            AnalyticIk(CHAIN.model_copy(update=change))


def test_a_chain_gives_the_same_bits_after_a_trip_through_json():
    again = Kinematics(Chain.model_validate_json(CHAIN.model_dump_json()))
    assert np.array_equal(again.forward(HOME), KINEMATICS.forward(HOME))
