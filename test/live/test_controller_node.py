"""eef_delta_controller as a process, between a leader and an arm that the test plays."""

import math
import signal
import time

import numpy as np
import pytest
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from std_msgs.msg import Bool

from demoforge_control.controller.config import ControllerConfig
from demoforge_core.robot.description import load_robot
from demoforge_core.streams.documents import ReadinessDocument
from demoforge_core.streams.samples import NS, JointSample, Mode
from demoforge_core.streams.tracked_input import TrackedPose
from demoforge_ros import topics
from demoforge_ros.messages import decode, encode

NODE = "eef_delta_controller"
ARM = load_robot("ur7e").arms["arm"]
HOME = np.array(ARM.home)


class Peers:
    """Set `leader` or `arm` to None to silence it. `spoil` changes each leader message."""

    def __init__(self, graph):
        self._graph = graph
        self.leader = self.arm = self.spoil = self.deadman = None
        self.commands = graph.listen(topics.COMMAND.of("arm"))
        self.states = graph.listen(topics.CONTROL_STATE.of("arm"))
        self._leader, self._arm, self._deadman = (
            graph.publisher(topic.of("arm"))
            for topic in (topics.LEADER, topics.JOINT_STATES, topics.DEADMAN)
        )
        graph.probe.create_timer(1 / 30, self._publish)

    def _publish(self):
        def message(joints):
            return encode.joints(JointSample(time.time_ns(), joints, 0.0), ARM.joints, "arm/base")

        if self.arm is not None:
            self.arm = self.command if self.commands else self.arm
            self._arm.publish(message(self.arm))
        if self.leader is not None:
            reading = message(self.leader)
            if self.spoil:
                self.spoil(reading)
            self._leader.publish(reading)
        if self.deadman is not None:
            self._deadman.publish(Bool(data=self.deadman))

    @property
    def command(self):
        return decode.joints(self.commands[-1], ARM.joints).position

    @property
    def state(self):
        return decode.control(self.states[-1])

    def engage(self):
        self._graph.until(lambda: self.commands and self.states, "the controller's topics")
        self._graph.until(lambda: self._graph.call("arm/engage").success, "the gates to pass")
        self._graph.until(lambda: self.state.mode.engaged, "an engaged tick")

    def assert_held(self):
        self._graph.until(lambda: not self.state.mode.engaged, "the controller to let go")
        let_go_ns = self.state.stamp_ns

        def since():
            recent = self.commands[-200:]
            return [tuple(m.position) for m in recent if decode.stamp_ns(m) >= let_go_ns]

        self._graph.until(lambda: len(since()) > 25, "more commands")
        assert len(set(since())) == 1
        assert np.isfinite(since()).all()


def wait_for(graph, health):
    graph.until(lambda: health in graph.health(NODE), f"the controller to say {health}")


def set_parameter(graph, name, value):
    request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
    return graph.request(f"{NODE}/set_parameters", SetParameters, request).results[0]


def test_alone_it_names_each_missing_peer_and_describes_its_parameters(graph):
    peers, process = Peers(graph), graph.start(NODE)
    wait_for(graph, "waiting for sim_bridge or the arm's driver (arm/joint_states)")
    refused = graph.call("arm/engage")
    assert not refused.success
    assert refused.message.startswith("leader_stale")
    state = graph.until(lambda: peers.states)[-1]
    assert len(state.name) == len(state.position)
    assert peers.state.mode == Mode.DISENGAGED
    assert not peers.commands

    peers.arm = HOME
    wait_for(graph, "waiting for the leader (arm/leader/joint_states)")
    graph.until(lambda: peers.commands)
    assert np.array_equal(peers.command, HOME)

    names = [
        "task",
        "arm",
        "config",
        *ControllerConfig.model_fields.keys()
        - {"keep_out", "align_rpy", "home", "max_resting_error_rad", "ik", "floating"},
    ]
    request = DescribeParameters.Request(names=names)
    described = graph.request(f"{NODE}/describe_parameters", DescribeParameters, request)
    assert [d.name for d in described.descriptors if d.description] == names
    assert [d.name for d in described.descriptors if not d.read_only] == ["pos_scale"]
    assert "less than or equal to 2" in set_parameter(graph, "pos_scale", 3).reason
    assert set_parameter(graph, "pos_scale", 2).successful
    graph.until(lambda: peers.state.next_pos_scale == 2, "the new scale")
    assert peers.state.pos_scale == 1

    assert process.stop(signal.SIGINT) == 0
    assert "Traceback" not in process.output


def test_it_follows_and_holds_still_when_the_leader_goes_bad_or_silent(graph):
    peers, process = Peers(graph), graph.start(NODE)
    peers.arm = peers.leader = HOME
    peers.engage()
    peers.leader = HOME + 0.05
    graph.until(lambda: abs(peers.command - HOME).min() > 0.04, "the arm to follow")
    graph.until(lambda: graph.call("arm/reclutch").success, "a reclutch")
    assert peers.commands[-1].header.frame_id == f"{graph.namespace[1:]}/arm/base"

    def shorten(message):
        message.position.pop()

    def poison(message):
        message.position[2] = math.nan

    for spoil, cause in (
        (shorten, "it has 6 positions for 7 joints"),
        (poison, "the position of elbow_joint is nan, not finite"),
    ):
        before = peers.command
        peers.spoil, peers.leader = spoil, peers.leader + 0.3
        wait_for(graph, f"ignoring a message on arm/leader/joint_states: {cause}")
        peers.assert_held()
        assert peers.command == pytest.approx(before, abs=0.02)
        assert cause in process.output
        peers.spoil = None
        peers.engage()

    peers.leader, logged = None, len(process.output)
    peers.assert_held()
    assert "leader_stale: the leader was silent for 0.5 s" in process.output[logged:]
    peers.arm = None
    graph.until(lambda: "driver (arm/joint_states); leader_stale" in process.output)
    assert process.stop(signal.SIGTERM) == 0
    assert "Traceback" not in process.output


def test_a_deadman_that_says_false_or_falls_silent_lets_go(graph):
    peers = Peers(graph)
    graph.start(NODE, deadman=True)
    peers.arm = peers.leader = HOME
    graph.until(lambda: graph.call("arm/engage").message.startswith("deadman_released"))
    for release in (False, None):
        peers.deadman = True
        peers.engage()
        peers.leader, peers.deadman = peers.leader + 0.3, release
        peers.assert_held()
        wait_for(graph, "holding; deadman_released")

    peers.deadman = True
    peers.engage()
    assert graph.call("arm/disengage").success
    peers.assert_held()
    graph.until(lambda: graph.health(NODE) == "holding")


def test_a_second_leader_or_follower_stops_it_and_what_they_said_is_forgotten(graph):
    peers = Peers(graph)
    statuses = graph.listen(topics.CONTROL_STATUS.of("arm"))
    graph.start(NODE)
    peers.arm = peers.leader = HOME
    for topic in (topics.LEADER.of("arm"), topics.JOINT_STATES.of("arm")):
        peers.engage()
        rival = graph.publisher(topic)
        rivals = [rival]

        def publish(rival=rival):
            sample = JointSample(time.time_ns(), HOME + 0.2, 1.0)
            rival.publish(encode.joints(sample, ARM.joints, "arm/base"))

        timer = graph.probe.create_timer(0.01, publish)
        wait_for(graph, f"second_publisher: {graph.namespace}/{topic.name} has 2 publishers")
        graph.until(lambda: "second_publisher" in statuses[-1].data, "the status to say why")
        assert graph.call("arm/home").message.startswith("second_publisher")
        if topic == topics.JOINT_STATES.of("arm"):
            rivals.append(graph.publisher(topics.FOLLOWER_READINESS.of("arm")))
            rivals[-1].publish(encode.document(ReadinessDocument(fault="protective_stop: theirs")))
            graph.until(lambda: not peers.state.follower_ready, "the rival's readiness")
        graph.probe.destroy_timer(timer)
        for each in reversed(rivals):
            graph.probe.destroy_publisher(each)
        graph.until(lambda: peers.state.second_publisher is False and peers.state.mode == Mode.HOLD)
    peers.engage()
    assert {tuple(message.position) for message in peers.commands} == {(*HOME, 0)}


def test_a_second_publisher_of_the_tracked_input_does_not_steer(graph):
    peers, poses = Peers(graph), graph.publisher(topics.INPUT_POSES["right"])

    def publish(publisher, height):
        pose = TrackedPose(time.time_ns(), np.array([0, height, 0, 0, 0, 0, 1.0]))
        publisher.publish(encode.tracked(pose))

    graph.probe.create_timer(0.02, lambda: publish(poses, 1.0))
    process = graph.start("teleop_controller", profile="ik")
    peers.arm = HOME
    peers.engage()
    rival = graph.publisher(topics.INPUT_POSES["right"])
    graph.probe.create_timer(0.02, lambda: publish(rival, 1.2))
    graph.until(lambda: "input/right/pose has 2 publishers" in process.output)
    peers.assert_held()
    assert np.ptp([message.position for message in peers.commands], axis=0).max() < 1e-9


def test_peers_that_come_late_and_go_first_are_no_error_and_a_stall_shows_in_the_stamps(graph):
    peers, readiness = Peers(graph), graph.publisher(topics.FOLLOWER_READINESS.of("arm"))
    readiness.publish(encode.document(ReadinessDocument(fault="follower_stale: no driver yet")))
    process = graph.start(NODE)
    wait_for(graph, "no driver yet")
    readiness.publish(encode.document(ReadinessDocument()))
    peers.arm = peers.leader = HOME
    peers.engage()

    process.interrupt(signal.SIGSTOP)
    stopped_ns = time.time_ns()
    graph.until(lambda: time.time_ns() - stopped_ns > 0.3 * NS)
    process.interrupt(signal.SIGCONT)
    graph.until(lambda: peers.state.stamp_ns - stopped_ns > 0.4 * NS)
    stamps = np.array([decode.stamp_ns(message) for message in peers.states]) - stopped_ns
    assert not ((stamps > 0.1 * NS) & (stamps < 0.3 * NS)).any()
    assert ((stamps > 0.3 * NS) & (stamps < 0.4 * NS)).sum() <= 27

    peers.arm = peers.leader = None
    wait_for(graph, "waiting for sim_bridge or the arm's driver")
    assert process.stop(signal.SIGINT) == 0
    assert "ERROR" not in process.output


def test_an_unknown_key_ends_it_with_one_message(graph, tmp_path):
    (tmp_path / "mine.yaml").write_text("vmax: 0.1\n")
    process = graph.start(NODE, config="mine.yaml")
    assert process.wait() == 1
    assert "Error: mine.yaml: no key 'vmax'" in process.output
    assert "Traceback" not in process.output
