"""One leader arm, with its topics. A node has one for each that it reads."""

import time
from typing import Any

from demoforge_core.errors import ConfigError
from demoforge_core.robot.description import RobotDescription
from demoforge_core.streams.documents import LeaderDocument
from demoforge_core.streams.samples import JointSample
from demoforge_leader.arms.feetech.calibration import FeetechCalibration
from demoforge_leader.arms.leader_arm import LeaderArm
from demoforge_leader.arms.robot_calibration import (
    calibration_for,
    is_built_in,
    own_calibration_needed,
)
from demoforge_leader.errors import BusError, PortError
from demoforge_leader.nodes.outage import Outage
from demoforge_ros import topics
from demoforge_ros.messages import encode
from demoforge_ros.node.base import Health, RigNode

RATE_HZ = 30.0

# Longer than the controller's watchdog, so that even the briefest unplugging disengages.
_REOPEN_S = 1.0


class GelloPort:
    """Reads a GELLO or an SO-101 leader, and publishes it.

    Its publishers exist only while there is a leader to read. Idle ones would count as a second
    source beside a user's own leader node or a played bag.
    """

    def __init__(
        self, node: RigNode, robot: RobotDescription, arm: str, config: str, port: str, real: bool
    ) -> None:
        self._node, self._arm, self._names = node, arm, robot.arms[arm].joints
        calibration = calibration_for(config, robot, arm)
        self._unfit_for_real = ""
        if is_built_in(config):
            self._unfit_for_real = own_calibration_needed(calibration, robot, arm)
        if real and self._unfit_for_real:
            raise ConfigError(self._unfit_for_real)
        self._readiness = node.resolve_topic_name(topics.FOLLOWER_READINESS.of(arm).name)
        self._leader = LeaderArm(calibration, port, node.now_ns)
        self._frame = node.frame(topics.LEADER_FRAME, arm)
        device = "so101" if isinstance(calibration, FeetechCalibration) else "gello"
        self._document = LeaderDocument(device=device, calibration_sha256=calibration.sha256())
        self._joints: Any = None
        self._info: Any = None
        self._outage = Outage("the leader")
        self._last_fault = ""
        self._readings = 0
        self._failures = 0
        self._reopen_at_s = 0.0

    def health(self) -> Health:
        values: dict[str, object] = {
            "readings": self._readings,
            "failed_reads": self._failures,
            # A loose cable's faults come and go between two reports.
            "last_fault": self._last_fault,
        }
        if outage := self._outage.health(**values):
            return outage
        if refusal := self._refusal():
            return Health.error(refusal, **values)
        if not self._node.now_ns():
            return Health.waiting("simulated time", topics.CLOCK.name)
        return Health(f"reading {self._leader.port}", values=values)

    def close(self) -> None:
        self._leader.close()

    def tick(self) -> None:
        sample = self._read() if time.monotonic() >= self._reopen_at_s else None
        if self._refusal() or self._outage.is_failure():
            self._withdraw()
        # The first reading has no velocity, and simulated time reads zero until it is published.
        elif sample and sample.velocity is not None and sample.stamp_ns:
            self._advertise()
            self._joints.publish(encode.joints(sample, self._names, self._frame))

    def _refusal(self) -> str:
        """Say why the rig may not have this leader. Only a real arm's bridge tells of readiness."""
        if self._unfit_for_real and self._node.count_publishers(self._readiness):
            return self._unfit_for_real
        return ""

    def _read(self) -> JointSample | None:
        try:
            sample = self._leader.read()
        except BusError as error:
            self._outage.note(error)
            self._last_fault = str(error)
            self._failures += 1
            if isinstance(error, PortError):
                self._reopen_at_s = time.monotonic() + _REOPEN_S
                self._node.report()
            return None
        self._outage.end()
        self._readings += 1
        return sample

    def _advertise(self) -> None:
        if not self._joints:
            self._info = self._node.publisher(topics.LEADER_INFO.of(self._arm))
            self._info.publish(encode.document(self._document))
            self._joints = self._node.publisher(topics.LEADER.of(self._arm))

    def _withdraw(self) -> None:
        if self._joints:
            self._node.destroy_publisher(self._joints)
            self._node.destroy_publisher(self._info)
            self._joints = self._info = None
