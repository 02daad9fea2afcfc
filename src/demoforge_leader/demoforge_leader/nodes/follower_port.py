"""One SO-101 follower, with its driver's topics. A node has one for each arm that it drives."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import GRIPPER
from demoforge_core.streams.documents import ReadinessDocument, StatusDocument
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import JointSample, Mode
from demoforge_leader.arms.feetech.calibration import FeetechCalibration
from demoforge_leader.arms.feetech.follower import FeetechFollower, FollowerCommand
from demoforge_ros import topics
from demoforge_ros.messages import encode
from demoforge_ros.messages.decode import BadMessageError
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.raw_publisher import RawPublisher

_MOVING_MODES = {mode for mode in Mode if mode.moves_the_arm}
_AT_EXIT = "It keeps holding when this program ends: support it, then switch its power off"


class FollowerPort:
    def __init__(
        self,
        node: RigNode,
        arm: str,
        calibration: FeetechCalibration,
        port: str,
        leaders: Sequence[FeetechCalibration],
    ) -> None:
        self._node, self._port, self._joints = node, port, calibration.names[:-1]
        self._follower = FeetechFollower(calibration, port, leaders)
        self._command: FollowerCommand | None = None
        self._is_driven = False
        self._announced: str | None = None
        self._last: tuple[Array, float] | None = None
        """The joints at the last reading, and its monotonic time."""
        frame = node.frame(topics.BASE_FRAME, arm)
        self._states = RawPublisher(node.publisher(topics.DRIVER_STATES.of(arm)), frame)
        self._readiness = node.publisher(topics.DRIVER_READINESS.of(arm))
        commands = topics.DRIVER_COMMANDS.of(arm).newest()
        self._take_command = node.on_demand(commands, self._on_command)
        node.subscribe_document(topics.CONTROL_STATUS.of(arm), StatusDocument, self._on_status)

    def health(self) -> Health:
        follower = self._follower
        values: dict[str, object] = {
            "temperatures_c": [reading.temperature_c for reading in follower.readings],
            "loads": [reading.load for reading in follower.readings],
            "volts": [reading.volts for reading in follower.readings],
        }
        if follower.fault:
            return Health.error(follower.fault, **values)
        if follower.has_torque:
            return Health(f"{self._port}: the arm's torque is on. {_AT_EXIT}", values=values)
        return Health(f"{self._port}: the arm is limp until it is first driven", values=values)

    def tick(self) -> None:
        self._read()
        self._command = None
        self._take_command()
        self._follower.act(self._command, self._is_driven, time.monotonic())
        fault = self._follower.fault and str(Refusal(RefusalCode.SERVO_FAULT, self._follower.fault))
        if fault != self._announced:
            self._announced = fault
            self._readiness.publish(encode.document(ReadinessDocument(fault=fault)))
            self._node.report()

    def close(self) -> None:
        self._follower.close()
        if self._follower.has_torque:
            self._node.get_logger().warning(
                f"{self._port}: the arm is still holding its pose. To free it, support it and "
                "switch its power off."
            )

    def _read(self) -> None:
        reading = self._follower.read(time.monotonic())
        if not reading:
            self._last = None
            return
        stamp_ns, now_s = self._node.now_ns(), time.monotonic()
        velocity = np.zeros_like(reading.joints)
        if self._last:
            velocity = (reading.joints - self._last[0]) / (now_s - self._last[1])
        self._last = reading.joints, now_s
        sample = JointSample(stamp_ns, reading.joints, reading.gripper, velocity, reading.loads)
        self._states.joints(stamp_ns, *encode.joint_columns(sample, self._joints))

    def _on_command(self, message: Any) -> None:
        positions = dict(zip(message.name, message.position, strict=False))
        if not (positions.keys() >= {*self._joints} and all(map(math.isfinite, message.position))):
            raise BadMessageError(
                f"it needs a finite position for each of {', '.join(self._joints)}"
            )
        joints = np.array([positions[name] for name in self._joints])
        self._command = FollowerCommand(joints, positions.get(GRIPPER))

    def _on_status(self, status: StatusDocument) -> None:
        self._is_driven = status.mode in _MOVING_MODES
