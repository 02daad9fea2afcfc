import math
from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_equal
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from demoforge_core.streams.documents import TakeEvent
from demoforge_core.streams.samples import (
    ControlSample,
    GoalSample,
    JointSample,
    Mode,
    Request,
    SimState,
    Unrest,
    VectorSample,
)
from demoforge_ros.messages import decode, encode
from demoforge_ros.messages.decode import BadMessageError
from demoforge_ros.node.raw_publisher import RawPublisher

STAMP = 1_798_183_214_002_859_337
"""Too many digits for a float64."""
NAMES = ("shoulder", "elbow")

numbers = st.floats(allow_nan=False, allow_infinity=False)


def arrays(length):
    return st.lists(numbers, min_size=length, max_size=length).map(np.array)


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def assert_same(actual, expected):
    assert_equal(asdict(actual), asdict(expected))


@given(arrays(2), numbers, st.none() | arrays(2), st.none() | arrays(2))
def test_joints_arrive_exactly(position, gripper, velocity, effort):
    sample = JointSample(STAMP, position, gripper, velocity, effort)
    message = sent(encode.joints(sample, NAMES, "arm/base"))
    assert (message.name, message.header.frame_id) == ([*NAMES, "gripper"], "arm/base")
    assert_same(decode.joints(message, NAMES), sample)


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int64])
def test_numbers_of_any_type_arrive_as_their_values(kind):
    pose, wrench = (VectorSample(STAMP, np.arange(1, n + 1, dtype=kind)) for n in (7, 6))
    joints = JointSample(STAMP, np.array([1, 2], dtype=kind), 1)
    assert_same(decode.pose(sent(encode.pose(pose, "world"))), pose)
    assert_same(decode.wrench(sent(encode.wrench(wrench, "arm/flange"))), wrench)
    assert_same(decode.joints(sent(encode.joints(joints, NAMES, "arm/base")), NAMES), joints)


def test_a_flat_pose_fills_the_fields_in_xyzw_order():
    sample = VectorSample(STAMP, np.arange(7))
    pose = sent(encode.pose(sample, "world")).pose
    moved = sent(encode.transform(sample, "world", "arm/tcp"))
    assert (pose.position.z, pose.orientation.x, pose.orientation.w) == (2, 3, 6)
    assert (moved.transform.translation.z, moved.transform.rotation) == (2, pose.orientation)
    assert (moved.header.frame_id, moved.child_frame_id) == ("world", "arm/tcp")


def test_a_control_tick_keeps_the_stamps_that_it_consumed_to_the_nanosecond():
    sample = ControlSample(
        stamp_ns=STAMP,
        tick=12,
        mode=Mode.REJECTED,
        pos_scale=0.5,
        sigma_min=0.1,
        gamma=0.2,
        ls_scale=0.25,
        filtered=np.array([0.3, 0.4]),
        leader_stamp_ns=STAMP - 1,
        follower_stamp_ns=STAMP - 2,
        leader_age_s=math.inf,
        follower_age_s=0.002,
        request=Request.RECLUTCH,
        deadman_held=True,
        next_pos_scale=0.75,
        second_publisher=True,
        too_near=True,
    )
    message = encode.named(sample.stamp_ns, *encode.control_columns(sample, NAMES))
    assert_same(decode.control(sent(message)), sample)

    released = without(
        message, "second_publisher", "follower_contested", "other_arm_fault", "too_near"
    )
    assert_same(decode.control(released), replace(sample, second_publisher=False, too_near=False))


def test_a_goal_keeps_what_is_not_at_rest_and_one_of_the_first_release_decodes():
    plain = GoalSample(STAMP, np.arange(7.0), np.arange(4.0), True, False, 3, 0.5, np.ones(2))
    sample = replace(plain, pull=0.25, tunings=2, unrest=Unrest.LEFT_STICK | Unrest.RIGHT_HAND)
    message = encode.named(STAMP, *encode.goal_columns(sample, ("thumb", "index")))
    assert_same(decode.goal(sent(message)), sample)
    assert_same(decode.goal(without(message, "pull", "tunings", "unrest")), plain)


def without(message, *names):
    kept = {n: v for n, v in zip(message.name, message.position, strict=True) if n not in names}
    return encode.named(STAMP, kept, [list(kept.values())])


def test_the_simulators_state_arrives_bit_for_bit():
    random = np.random.default_rng(0)
    blocks = {name: random.normal(size=i + 1) for i, name in enumerate(decode.SIM_ARRAYS)}
    state = SimState(STAMP, tick=7, time=0.014, resets=2, success=True, **blocks)
    for each in (state, replace(state, servo_inputs=np.empty(0))):
        assert_same(decode.sim_state(sent(encode.sim_state(each))), each)


def test_pictures_and_documents_arrive_unchanged():
    picture = sent(encode.jpeg(bytes(range(256)), STAMP, "cam1"))
    assert (bytes(picture.data), decode.stamp_ns(picture)) == (bytes(range(256)), STAMP)
    event = TakeEvent(event="start", take="take_01", stamp_ns=STAMP, notes='Zoë: "a\0b"\n🥕')
    assert TakeEvent.from_json(sent(encode.document(event)).data, "an event") == event


@pytest.mark.parametrize(
    "message",
    [
        JointState(name=["gripper", "elbow", "other", "shoulder"], position=[0.5, 2.0, 9.0, 1.0]),
        JointState(position=[1.0, 2.0, 0.5]),
    ],
    ids=["by name", "by order"],
)
def test_joints_are_matched_by_name_or_without_names_by_order(message):
    assert_same(decode.joints(sent(message), NAMES), JointSample(0, np.array([1, 2]), 0.5))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "0 positions for 3 joints"),
        ({"position": [0.0] * 4}, "4 positions for 3 joints"),
        ({"name": ["shoulder", "gripper"], "position": [0.0] * 2}, "lacks the joints elbow"),
        ({"position": [0.0, math.nan, 0.0]}, "position of elbow is nan"),
        ({"position": [0.0] * 3, "velocity": [math.inf] * 3}, "velocity of shoulder is inf"),
    ],
)
def test_bad_joints_are_refused_with_the_cause(fields, cause):
    with pytest.raises(BadMessageError, match=cause):
        decode.joints(sent(JointState(**fields)), NAMES)


def test_another_message_of_the_same_type_is_refused():
    with pytest.raises(BadMessageError, match="lacks tick, mode"):
        decode.control(sent(JointState(name=NAMES, position=[0.0, 0.0])))
    with pytest.raises(BadMessageError, match=r"lacks .*qpos"):
        decode.sim_state(sent(JointTrajectory(joint_names=NAMES)))


@given(st.lists(st.tuples(arrays(7), st.booleans(), st.booleans()), max_size=4), st.text("ab/"))
def test_a_raw_publisher_sends_what_the_messages_would_have_said(draws, frame):
    wire = []
    joints, poses = (RawPublisher(SimpleNamespace(publish=wire.append), frame) for _ in range(2))
    for stamp_ns, (values, rates, hand) in enumerate(draws, STAMP):
        velocity, fingers = values[3:5] if rates else None, values[5:] if hand else None
        sample = JointSample(stamp_ns, values[:2], values[2], velocity, None, fingers)
        joints.joints(stamp_ns, *encode.joint_columns(sample, NAMES, "xy"))
        assert_same(decode.joints(deserialize_message(wire[-1], JointState), NAMES, "xy"), sample)
        poses.vector(pose := VectorSample(stamp_ns, values))
        assert deserialize_message(wire[-1], PoseStamped) == encode.pose(pose, frame)
