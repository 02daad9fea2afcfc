"""Our raw messages, byte for byte against an independent serialiser that sets its padding."""

from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_typestore

from demoforge_core.streams.samples import VectorSample
from demoforge_ros import topics
from demoforge_ros.messages.cdr import string_message
from demoforge_ros.node.raw_publisher import RawPublisher

STORE = get_typestore(Stores.ROS2_JAZZY)
STAMP_NS = 1_800_000_000_123_456_789
texts = st.text("ab/é", max_size=9)
numbers = st.floats(allow_nan=False)


def decoded(data, topic):
    """The message, provided that these are its bytes and no more."""
    message = STORE.deserialize_cdr(data, topic.type)
    assert bytes(STORE.serialize_cdr(message, topic.type)) == data
    return message


@given(texts, st.lists(texts, max_size=3), st.lists(st.lists(numbers, max_size=3), max_size=3))
def test_a_joint_state_has_no_byte_that_was_not_set(frame, names, columns):
    wire = []
    RawPublisher(SimpleNamespace(publish=wire.append), frame).joints(STAMP_NS, names, columns)
    message = decoded(wire[0], topics.COMMAND)
    assert (message.header.frame_id, message.name) == (frame, names)
    sent = [each.tolist() for each in (message.position, message.velocity, message.effort)]
    assert sent == columns + [[]] * (3 - len(columns))


@given(texts)
def test_nor_has_a_pose_a_wrench_or_a_string(text):
    wire = []
    publisher = RawPublisher(SimpleNamespace(publish=wire.append), text)
    for count in (7, 6):
        publisher.vector(VectorSample(STAMP_NS, np.arange(float(count))))
    assert decoded(wire[0], topics.TCP_POSE).pose.orientation.w == 6
    assert decoded(wire[1], topics.WRENCH).wrench.torque.z == 5
    assert decoded(string_message(text), topics.TAKE_EVENTS).data == text
