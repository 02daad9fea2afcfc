"""eef_delta_controller as a process, between a leader and an arm that the test plays."""

import math
import signal
import time

import numpy as np
import pytest
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from std_msgs.msg import Bool

from demoforge_control.config import ControllerConfig
from demoforge_core.robot import load_robot
from demoforge_core.samples import JointSample, Mode
from demoforge_ros import decode, encode, topics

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
    assert peers.commands[-1].header.frame_id == "arm/base"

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


def test_an_unknown_key_ends_it_with_one_message(graph, tmp_path):
    (tmp_path / "mine.yaml").write_text("vmax: 0.1\n")
    process = graph.start(NODE, config="mine.yaml")
    assert process.wait() == 1
    assert "Error: mine.yaml: no key 'vmax'" in process.output
    assert "Traceback" not in process.output
