"""Makes a real arm's driver, or another simulator's bridge, look like `sim_bridge` to the rig."""

import math
import time
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from demoforge_control.follower.config import load_follower
from demoforge_control.follower.grip import GripPacer
from demoforge_control.follower.relay import Relay, Thinning
from demoforge_control.nodes.driver_watch import DriverWatch
from demoforge_control.nodes.grippers import make_gripper
from demoforge_core.documents import ReadinessDocument, StatusDocument
from demoforge_core.poses import flatten
from demoforge_core.rig import RigConfig
from demoforge_core.samples import Mode, VectorSample
from demoforge_robot.chain import measure_chain
from demoforge_robot.kinematics import Kinematics
from demoforge_ros import decode, encode, topics
from demoforge_ros.node import Health, RigNode
from demoforge_ros.parameters import Parameters
from demoforge_ros.polled import Feed, Polled
from demoforge_ros.spin import run
from demoforge_ros.topics import Delivery, Topic

_CHECK_S = 0.02
_LOOK_S = 0.5
# A command that was dropped on its way would make the next one a larger step.
_QUEUED = 1000


class ArmBridgeConfig(RigConfig):
    arm: str = ""
    """Which arm this is. If empty, the robot's only one."""
    follower: str = "ur"
    """A built-in follower or a path. It names the driver's topics."""


class ArmBridge(RigNode):
    def __init__(self) -> None:
        super().__init__("arm_bridge")
        setup = Parameters(self, ArmBridgeConfig()).value
        self._config = config = load_follower(setup.follower)
        robot = setup.load_brief().robot
        self._arm = arm = robot.choose_arm(setup.arm)
        self._joints = robot.arms[arm].joints
        self._kinematics = Kinematics(measure_chain(robot.arms[arm]))
        self._relay = Relay(config, self._joints)
        self._driver = DriverWatch(self, config)
        self._gripper = make_gripper(self, config.gripper)
        self._pacer = GripPacer(config.gripper.rate_hz if config.gripper else 1)
        self._fault: str | None = None
        self._withholds = True

        self._states = self.publisher(topics.JOINT_STATES.of(arm))
        self._tcp = self.publisher(topics.TCP_POSE.of(arm))
        self._readiness = self.publisher(topics.FOLLOWER_READINESS.of(arm))
        kind = Float64MultiArray if config.command_type == "array" else JointState
        self._commands = self.create_publisher(kind, config.commands, _QUEUED)
        self.subscribe(topics.COMMAND.of(arm).newest(), self._on_command)
        self.subscribe_document(topics.CONTROL_STATUS.of(arm), StatusDocument, self._on_status)
        if config.gripper and config.gripper.state:
            state = Topic(config.gripper.state, "std_msgs/msg/Float32", Delivery.NEWEST)
            self.subscribe(
                state, lambda message: self._relay.read_gripper(message.data, time.monotonic())
            )
        # Made with the first wrench, as the recorder waits for whatever has a publisher.
        self._wrench: Any = None
        self._wrench_thinning = Thinning(config.rate_hz)
        # In batches, so that no backlog can make old readings pass for new ones.
        self._feeds = {
            Feed(self, [Topic(name, kind.type)], _QUEUED): receive
            for name, kind, receive in (
                (config.joint_states, topics.JOINT_STATES, self._on_joints),
                (config.wrench, topics.WRENCH, self._on_wrench),
            )
            if name
        }
        self.every(_LOOK_S, self._look)
        self.every(1 / config.rate_hz, self._poll)
        self._check()
        self.every(_CHECK_S, self._check)

    def health(self) -> Health:
        if self._fault:
            return Health.error(self._fault)
        if unchecked := ", or ".join(self._driver.unchecked):
            return Health.warning(f"ready, but it cannot check {unchecked}")
        return Health("ready")

    def close(self, hurried: Callable[[], bool]) -> None:
        for feed in self._feeds:
            feed.close()

    def _look(self) -> None:
        for feed in self._feeds:
            feed.look()

    def _poll(self) -> None:
        for feed, receive in self._feeds.items():
            if polled := feed.polled:
                for _, data in polled.take():
                    receive(polled, data)

    def _check(self) -> None:
        self._driver.state.listeners = self._commands.get_subscription_count()
        ignored = self._driver.state.fault()
        fault = self._relay.fault(time.monotonic()) or ignored
        fault = fault or (self._gripper.fault() if self._gripper else "")
        # During a fault the command follows the arm, and an arm that obeyed it would sink.
        self._withholds = bool(fault) and not ignored
        if fault != self._fault:
            self._fault = fault
            self._readiness.publish(encode.document(ReadinessDocument(fault=fault)))
            self.report()

    def _on_status(self, status: StatusDocument) -> None:
        self._pacer.mode = Mode(status.mode)

    def _on_joints(self, polled: Polled, data: bytes) -> None:
        stamp_ns = decode.raw_stamp_ns(data) or self.now_ns()
        if sample := self._relay.read(polled.parse(data), stamp_ns, time.monotonic()):
            frame = self.frame(topics.BASE_FRAME, self._arm)
            self._states.publish(encode.joints(sample, self._joints, frame))
            # Not the driver's own pose, whose base frame and tool are other than the robot file's.
            tool = VectorSample(stamp_ns, flatten(self._kinematics.forward(sample.position)))
            self._tcp.publish(encode.pose(tool, frame))

    def _on_wrench(self, polled: Polled, data: bytes) -> None:
        if self._wrench_thinning.passes(decode.raw_stamp_ns(data)):
            sample = decode.wrench(polled.parse(data))
            if all(map(math.isfinite, sample.values.tolist())):
                self._wrench = self._wrench or self.publisher(topics.WRENCH.of(self._arm))
                self._wrench.publish(
                    encode.wrench(sample, self.frame(topics.FLANGE_FRAME, self._arm))
                )

    def _on_command(self, message: Any) -> None:
        self._poll()
        command, now_s = decode.joints(message, self._joints), time.monotonic()
        if self._withholds or (joints := self._relay.step(command, now_s)) is None:
            return
        names, positions, link = self._relay.names, joints.tolist(), self._config.gripper
        grip = min(max(command.gripper, 0.0), 1.0)
        if link and self._pacer.due(grip, now_s):
            self._relay.grip_sent = grip
            if self._gripper:
                self._gripper.send(link.to_driver(grip))
        if self._config.command_type == "array":
            self._commands.publish(Float64MultiArray(data=positions))
            return
        if link and link.type == "joint" and self._pacer.sent is not None:
            names, positions = (
                [*names, str(link.joint)],
                [*positions, link.to_driver(self._pacer.sent)],
            )
        self._commands.publish(JointState(header=message.header, name=names, position=positions))


def main() -> None:
    run(ArmBridge)
