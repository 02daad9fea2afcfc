"""The bridge's topics for one arm, towards its driver and towards the rig."""

import math
import time
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from demoforge_control.follower.config import FollowerConfig
from demoforge_control.follower.grip import GripPacer
from demoforge_control.follower.interlock import Faults, Interlock
from demoforge_control.follower.relay import Relay, Thinning
from demoforge_control.nodes.driver_watch import DriverWatch
from demoforge_control.nodes.grippers import make_gripper
from demoforge_core.geometry.poses import Array, flatten
from demoforge_core.robot.description import ArmDescription
from demoforge_core.streams.documents import ReadinessDocument
from demoforge_core.streams.refusal import refusal_text
from demoforge_core.streams.samples import VectorSample
from demoforge_robot.kinematics.chain import measure_chain
from demoforge_robot.kinematics.forward import Kinematics
from demoforge_ros import topics
from demoforge_ros.messages import decode, encode
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.polled import Feed, Polled
from demoforge_ros.node.raw_publisher import RawPublisher
from demoforge_ros.node.rivals import RivalWatch
from demoforge_ros.topics import Delivery, Topic

_LOOK_S = 0.5
# A command that was dropped on its way would make the next one a larger step.
_QUEUED = 1000
# Each has one publisher in a rig. The driver's own joint states may rightly have several.
_EXCLUSIVE = (topics.COMMAND, topics.CONTROL_STATUS, topics.CONTROL_STATE, topics.JOINT_STATES)
_WRENCH_FRAMES = {
    "flange": topics.FLANGE_FRAME,
    "pendant_tcp": "{}/pendant_tcp",
    "unknown": "{}/wrench_sensor",
}


class BridgePort:
    """Passes on one driver's readings, and the commands that the interlock lets through."""

    def __init__(
        self, node: RigNode, arm: str, described: ArmDescription, config: FollowerConfig
    ) -> None:
        self._node, self._arm, self._config = node, arm, config
        self._joints = described.joints
        self._kinematics = Kinematics(measure_chain(described))
        self._relay = Relay(config, self._joints)
        self._interlock = Interlock(config, self._relay)
        self._driver = DriverWatch(node, config)
        self._gripper = make_gripper(node, config.gripper)
        self._pacer = GripPacer(config.gripper.rate_hz if config.gripper else 1)
        self._rivals = RivalWatch(node, [*(t.of(arm).name for t in _EXCLUSIVE), config.commands])
        self._announced: str | None = None
        self._faults = Faults()
        self._has_been_ready = False

        base = node.frame(topics.BASE_FRAME, arm)
        node.publisher(topics.SENSORS.of(arm)).publish(encode.document(config.sensors()))
        self._states = RawPublisher(node.publisher(topics.JOINT_STATES.of(arm)), base)
        self._tcp = RawPublisher(node.publisher(topics.TCP_POSE.of(arm)), base)
        # Made with the first wrench, as the recorder waits for whatever has a publisher.
        self._wrench: RawPublisher | None = None
        self._wrench_thinning = Thinning(config.rate_hz)
        self._readiness = node.publisher(topics.FOLLOWER_READINESS.of(arm))
        kind = Float64MultiArray if config.command_type == "array" else JointState
        self._commands = node.create_publisher(kind, config.commands, _QUEUED)
        node.subscribe(topics.COMMAND.of(arm).newest(), self._on_command)
        self._take_report = node.on_demand(topics.CONTROL_STATE.of(arm).newest(), self._on_report)
        if config.gripper and config.gripper.state:
            state = Topic(config.gripper.state, "std_msgs/msg/Float32", Delivery.NEWEST)
            node.subscribe(
                state, lambda message: self._relay.read_gripper(message.data, time.monotonic())
            )
        gripper_states = config.gripper.joint_states if config.gripper else None
        # In batches, so that no backlog can make old readings pass for new ones.
        self._feeds = {
            Feed(node, [Topic(name, kind.type)], depth): receive
            for name, kind, depth, receive in (
                (gripper_states, topics.JOINT_STATES, 1, self._on_gripper_joints),
                (config.joint_states, topics.JOINT_STATES, _QUEUED, self._on_joints),
                (config.wrench, topics.WRENCH, _QUEUED, self._on_wrench),
            )
            if name
        }
        node.every(_LOOK_S, self._look)
        node.every(1 / config.rate_hz, self.tick)

    def health(self) -> Health:
        if fault := self._interlock.fault:
            is_starting = not (self._has_been_ready or self._faults.second_publisher)
            return Health.warning(str(fault)) if is_starting else Health.error(str(fault))
        if not self._interlock.hears_a_controller(time.monotonic()):
            return Health.waiting("the controller", topics.CONTROL_STATE.of(self._arm).name)
        if unchecked := ", or ".join(self._driver.unchecked):
            return Health.warning(f"ready, but it cannot check {unchecked}")
        return Health("ready")

    def close(self) -> None:
        # The driver would go on to the last target.
        self._read_feeds()
        self._send(self._interlock.stop(time.monotonic()))
        for feed in self._feeds:
            feed.close()

    def _look(self) -> None:
        for feed in self._feeds:
            feed.look()

    def _read_feeds(self) -> None:
        for feed, receive in self._feeds.items():
            if polled := feed.polled:
                for _, data in polled.take():
                    receive(polled, data)

    def tick(self) -> None:
        self._take_report()
        self._read_feeds()
        driver = self._driver
        driver.state.listeners = self._commands.get_subscription_count()
        gripper_fault = self._gripper.fault() if self._gripper else None
        self._faults = Faults(
            self._rivals.refusal(), driver.fault(), gripper_fault, driver.state.own_fault()
        )
        self._send(self._interlock.check(self._faults, time.monotonic()))
        fault = refusal_text(self._interlock.fault)
        if fault != self._announced:
            self._announced = fault
            self._has_been_ready = self._has_been_ready or not fault
            self._readiness.publish(encode.document(ReadinessDocument(fault=fault)))
            self._node.report()

    def _on_report(self, message: Any) -> None:
        self._interlock.on_report(decode.control(message), time.monotonic())

    def _on_gripper_joints(self, polled: Polled, data: bytes) -> None:
        self._relay.read_gripper_joint(polled.parse(data), time.monotonic())

    def _on_joints(self, polled: Polled, data: bytes) -> None:
        stamp_ns = decode.raw_stamp_ns(data) or self._node.now_ns()
        if sample := self._relay.read(polled.parse(data), stamp_ns, time.monotonic()):
            self._states.joints(stamp_ns, *encode.joint_columns(sample, self._joints))
            # Not the driver's own pose, whose base frame and tool are other than the robot file's.
            tool = flatten(self._kinematics.forward(sample.position))
            self._tcp.vector(VectorSample(stamp_ns, tool))

    def _on_wrench(self, polled: Polled, data: bytes) -> None:
        if self._relay.frozen or not self._wrench_thinning.passes(decode.raw_stamp_ns(data)):
            return
        sample = decode.wrench(polled.parse(data))
        if not all(map(math.isfinite, sample.values.tolist())):
            return
        if not self._wrench:
            frame = self._node.frame(_WRENCH_FRAMES[self._config.wrench_frame], self._arm)
            self._wrench = RawPublisher(self._node.publisher(topics.WRENCH.of(self._arm)), frame)
        self._wrench.vector(sample)

    def _on_command(self, message: Any) -> None:
        command, now_s = decode.joints(message, self._joints), time.monotonic()
        if (joints := self._interlock.on_command(command, self._rivals.refusal(), now_s)) is None:
            return
        grip, link = min(max(command.gripper, 0.0), 1.0), self._config.gripper
        if link and self._pacer.due(grip, self._interlock.mode, now_s):
            self._relay.grip_sent = grip
            if self._gripper:
                self._gripper.send(link.to_driver(grip))
        self._send(joints)

    def _send(self, joints: Array | None) -> None:
        if joints is None:
            return
        names, positions, link = self._relay.names, joints.tolist(), self._config.gripper
        if self._config.command_type == "array":
            self._commands.publish(Float64MultiArray(data=positions))
            return
        if link and link.type == "joint" and self._pacer.sent is not None:
            names = [*names, str(link.joint)]
            positions.append(link.to_driver(self._pacer.sent))
        frame = self._node.frame(topics.BASE_FRAME, self._arm)
        self._commands.publish(encode.named(self._node.now_ns(), names, [positions], frame))
