"""One GELLO, with its topics. A node has one for each that it reads."""

import time

from demoforge_core.documents import LeaderDocument
from demoforge_core.robot import RobotDescription
from demoforge_leader.fitting import calibration_for
from demoforge_leader.gello import Gello
from demoforge_leader.servo_bus import LeaderError, PortError
from demoforge_ros import encode, topics
from demoforge_ros.node import Health, RigNode

RATE_HZ = 30.0

# Longer than the controller's watchdog, so that even the briefest unplugging disengages.
_REOPEN_S = 1.0


class GelloPort:
    def __init__(
        self, node: RigNode, robot: RobotDescription, arm: str, config: str, port: str
    ) -> None:
        self._node, self._names = node, robot.arms[arm].joints
        calibration = calibration_for(config, robot, arm)
        self._gello = Gello(calibration, port, node.now_ns)
        self._frame = node.frame(topics.LEADER_FRAME, arm)
        self._joints = node.publisher(topics.LEADER.of(arm))
        info = LeaderDocument(device="gello", calibration_sha256=calibration.sha256())
        node.publisher(topics.LEADER_INFO.of(arm)).publish(encode.document(info))
        self._fault = self._last_fault = ""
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
        if self._fault:
            return Health.error(self._fault, **values)
        if not self._node.now_ns():
            return Health.waiting("simulated time", topics.CLOCK.name)
        return Health(f"reading {self._gello.port}", values=values)

    def close(self) -> None:
        self._gello.close()

    def tick(self) -> None:
        if time.monotonic() < self._reopen_at_s:
            return
        try:
            sample = self._gello.read()
        except LeaderError as error:
            self._fault = self._last_fault = str(error)
            self._failures += 1
            if isinstance(error, PortError):
                self._reopen_at_s = time.monotonic() + _REOPEN_S
                self._node.report()
            return
        self._fault = ""
        self._readings += 1
        # The first reading has no velocity, and simulated time reads zero until it is published.
        if sample.velocity is not None and sample.stamp_ns:
            self._joints.publish(encode.joints(sample, self._names, self._frame))
