"""From publishing a leader message to receiving the first command that has seen it."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from rclpy.serialization import deserialize_message

from demoforge_core.streams.samples import JointSample
from demoforge_core.task import load_task
from demoforge_ros import topics
from demoforge_ros.messages import decode, encode
from demoforge_ros.messages.qos import message_class, qos_profile
from graph import Graph

ROUNDS, ROUND_S = 3, 20
ARM = load_task("carrot_in_pot").robot.arms["arm"]
HOME = np.array(ARM.home)


def tap(graph, topic):
    """Arrival times and raw messages. Decoding waits, so that it delays no arrival."""
    heard, topic = [], topic.of("arm")
    kind, qos = message_class(topic), qos_profile(topic)
    graph.probe.create_subscription(
        kind, topic.name, lambda data: heard.append((time.time_ns(), data)), qos, raw=True
    )
    return heard


def decoded(heard):
    return [(ns, deserialize_message(data, message_class(topics.COMMAND))) for ns, data in heard]


def round_of(relay):
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder)) as graph:
        commands, reports = tap(graph, topics.COMMAND), tap(graph, topics.CONTROL_STATE)
        leader, follower = (
            graph.publisher(t.of("arm")) for t in (topics.LEADER, topics.JOINT_STATES)
        )
        swing, sent = [0.0], []

        def send(publisher, joints):
            now_ns = time.time_ns()
            publisher.publish(encode.joints(JointSample(now_ns, joints, 0.0), ARM.joints, "base"))
            return now_ns

        def lead():
            sent.append(send(leader, HOME + swing[0] * np.sin(time.monotonic() * 2)))

        # 33.7 ms drifts through every phase of the 4 ms tick.
        graph.probe.create_timer(0.0337, lead)
        graph.probe.create_timer(0.008, lambda: send(follower, HOME))
        if relay:
            script = Path(__file__).with_name("relay.py")
            graph.run(sys.executable, "-P", script, "--ros-args", "-r", f"__ns:={graph.namespace}")
        else:
            graph.start("eef_delta_controller")
            graph.until(lambda: graph.call(topics.ENGAGE.format("arm")).success)
        graph.until(lambda: len(commands) > 250)
        swing[0], first, end_s = 0.05, len(sent), time.monotonic() + ROUND_S
        graph.until(lambda: time.monotonic() > end_s)
        assert relay or graph.health("eef_delta_controller") == "engaged"

    arrivals, stamps = zip(*((ns, decode.stamp_ns(m)) for ns, m in decoded(commands)), strict=True)
    if not relay:
        consumed = {
            (r := decode.control(m)).stamp_ns: r.leader_stamp_ns for _, m in decoded(reports)
        }
        stamps = [consumed.get(stamp, 0) for stamp in stamps]
    sent = np.array(sent[first:-2])
    answers = np.searchsorted(np.maximum.accumulate(stamps), sent)
    return (np.array(arrivals)[answers] - sent) / 1e6


def measure():
    rounds = [(round_of(relay=False), round_of(relay=True)) for _ in range(ROUNDS)]
    pooled = [np.concatenate(each) for each in zip(*rounds, strict=True)]
    for share in (50, 99):
        ours, relay = (np.percentile(each, share) for each in pooled)
        yield (
            f"p{share}: controller, relay",
            f"{ours:.2f} ms, {relay:.2f} ms: {ours / relay:.2f} times",
        )
