import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import make_pose, rotation_from_rpy
from demoforge_generate.embodiments import RobotState, Waypoints, load_embodiment
from demoforge_robot.ik.path import UnreachableError

DELTA = """
type: delta_pose_ik_single_arm
name: one_arm
eef_name: hand
pose_obs_keys: {pos: eef_pos, quat: eef_quat}
action_layout: {gripper_dim: 1, clip_pose_action_to_unit: true}
eef_offset: [0, 0, 0.1]
"""
BIMANUAL = """
type: absolute_pose_whole_body_bimanual
eefs:
  left: {gripper_action_indices: [0, 2]}
  right: {gripper_action_indices: [1, 3]}
action_layout:
  left_pose_slice: [0, 7]
  right_pose_slice: [7, 14]
  hand_joints_slice: [14, 18]
  passthrough_channels: {wheels: [18, 20]}
"""


@pytest.fixture
def load(tmp_path):
    def from_text(text):
        (path := tmp_path / "embodiment.yaml").write_text(text)
        return load_embodiment(path)

    return from_text


@pytest.fixture(scope="module")
def ur():
    return load_embodiment("ur7e")


@pytest.fixture(scope="module")
def home(ur):
    return np.array(ur.robot.arms["arm"].home)


def test_a_delta_turns_on_the_left_and_comes_back_the_same(load):
    embodiment, facing = load(DELTA), rotation_from_rpy(yaw=1)
    state = RobotState({"hand": make_pose((1, 2, 3), facing) @ embodiment.grasp_pose("hand")})
    actions = np.array([[0.1, 0.2, 0.3, 0.5, 0, 0, -1]])
    waypoints = embodiment.to_waypoints(actions, state)
    reported = make_pose((1.1, 2.2, 3.3), rotation_from_rpy(roll=0.5) @ facing)
    assert np.allclose(waypoints.poses["hand"], reported @ make_pose((0, 0, 0.1), np.eye(3)))
    assert np.allclose(embodiment.to_actions(waypoints, state), actions)


def test_a_deltas_pose_is_clipped_and_its_gripper_is_not(load):
    far = Waypoints({"hand": make_pose((5, 0, 0), np.eye(3))[None]}, {"hand": np.array([[7.0]])})
    actions = load(DELTA).to_actions(far, RobotState({"hand": np.eye(4)}))
    assert np.allclose(actions, [[1, 0, 0, 0, 0, 0, 7]])


def test_two_arms_poses_hands_and_other_channels_come_back_the_same(load):
    embodiment = load(BIMANUAL)
    left, right = [1, 2, 3, 0, 0, 0.6, 0.8], [4, 5, 6, 0.8, 0, 0, -0.6]
    actions = np.array([[*left, *right, 10, 11, 12, 13, 14, 15]])
    waypoints = embodiment.to_waypoints(actions, RobotState())
    turn = rotation_from_rpy(yaw=2 * np.arcsin(0.6))
    assert np.allclose(waypoints.poses["left"], make_pose((1, 2, 3), turn))
    channels = {name: rows[0].tolist() for name, rows in waypoints.passthrough.items()}
    assert channels == {"left": [10, 12], "right": [11, 13], "wheels": [14, 15]}
    actions[0, 10:14] *= -1
    assert np.allclose(embodiment.to_actions(waypoints, RobotState()), actions)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("type: tentacle", "no type 'tentacle'. Types: delta_pose"),
        (DELTA.replace("eef_name", "eef"), "no key 'eef'"),
        (BIMANUAL.replace("[7, 14]", "[7, 13]"), "must be 7 wide"),
        (BIMANUAL.replace("[1, 3]", "[1, 2]"), "use each column once"),
        (BIMANUAL.replace("wheels", "left"), "left is an arm"),
    ],
    ids=["type", "key", "narrow", "shared", "named as an arm"],
)
def test_a_wrong_file_is_refused_by_name(load, text, message):
    with pytest.raises(DemoforgeError, match=rf"embodiment\.yaml.*{message}"):
        load(text)


@pytest.mark.parametrize("text", [DELTA, BIMANUAL], ids=["delta", "bimanual"])
def test_actions_of_another_width_are_refused(load, text):
    with pytest.raises(DemoforgeError, match="have 9 columns"):
        load(text).to_waypoints(np.zeros((1, 9)), RobotState())


def test_joint_targets_come_back_from_their_poses(ur, home):
    actions = np.linspace([*home, 0], [*(home + 0.4), 1], 20)
    waypoints = ur.to_waypoints(actions, RobotState())
    assert np.allclose(ur.to_actions(waypoints, RobotState(joints={"arm": home})), actions)


def test_a_path_that_the_arm_cannot_follow_is_refused(ur, home):
    state = RobotState(joints={"arm": home})
    wound = np.linspace([*home, 0], [*home[:5], -6.4, 0], 50)
    with pytest.raises(UnreachableError, match="wrist_3_joint would pass its limit"):
        ur.to_actions(ur.to_waypoints(wound, RobotState()), state)
    far = Waypoints({"arm": make_pose((2, 0, 0), np.eye(3))[None]}, {"arm": np.zeros((1, 1))})
    with pytest.raises(UnreachableError, match="out of reach"):
        ur.to_actions(far, state)
