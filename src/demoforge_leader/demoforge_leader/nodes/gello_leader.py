"""Publishes a GELLO's joints and trigger."""

import time
from collections.abc import Callable

from pydantic import Field

from demoforge_core.config import Config
from demoforge_core.documents import LeaderDocument
from demoforge_core.errors import ConfigError
from demoforge_core.task import load_brief
from demoforge_leader.dialects import load_calibration
from demoforge_leader.gello import Gello
from demoforge_leader.servo_bus import LeaderError, PortError
from demoforge_ros import encode, topics
from demoforge_ros.node import Health, RigNode
from demoforge_ros.parameters import Parameters
from demoforge_ros.spin import run

# Longer than the controller's watchdog, so that even the briefest unplugging disengages.
_REOPEN_S = 1.0


class GelloLeaderConfig(Config):
    task: str = "carrot_in_pot"
    """A built-in task or a path. Its robot gives the names of the joints."""
    arm: str = ""
    """The arm that this leader moves. It may be empty if the robot has only one."""
    config: str = "gello_ur"
    """The leader's calibration: a built-in name or a path."""
    port: str = ""
    """The serial port. If empty, the calibration's."""
    rate_hz: float = Field(default=30.0, ge=1, le=1000)
    """How often to read the leader."""


class GelloLeader(RigNode):
    def __init__(self) -> None:
        super().__init__("gello_leader")
        config = Parameters(self, GelloLeaderConfig()).value
        robot = load_brief(config.task).robot
        arm = robot.choose_arm(config.arm)
        self._names = robot.arms[arm].joints
        calibration = load_calibration(config.config, arm)
        if len(calibration.joint_ids) != len(self._names):
            raise ConfigError(
                f"{config.config}: {len(calibration.joint_ids)} joint_ids, but {robot.name}'s "
                f"{arm} has {len(self._names)} joints. Use a leader that was built for this arm."
            )
        self._gello = Gello(calibration, config.port, self.now_ns)
        self._frame = topics.LEADER_FRAME.format(arm)
        self._joints = self.publisher(topics.LEADER.of(arm))
        info = LeaderDocument(device="gello", calibration_sha256=calibration.sha256())
        self.publisher(topics.LEADER_INFO.of(arm)).publish(encode.document(info))
        self._fault = self._last_fault = ""
        self._readings = 0
        self._failures = 0
        self._reopen_at_s = 0.0
        self._tick()
        self.every(1 / config.rate_hz, self._tick)

    def health(self) -> Health:
        values: dict[str, object] = {
            "readings": self._readings,
            "failed_reads": self._failures,
            # A loose cable's faults come and go between two reports.
            "last_fault": self._last_fault,
        }
        if self._fault:
            return Health.error(self._fault, **values)
        if not self.now_ns():
            return Health.waiting("simulated time", topics.CLOCK.name)
        return Health(f"reading {self._gello.port}", values=values)

    def close(self, hurried: Callable[[], bool]) -> None:
        self._gello.close()

    def _tick(self) -> None:
        if time.monotonic() < self._reopen_at_s:
            return
        try:
            sample = self._gello.read()
        except LeaderError as error:
            self._fault = self._last_fault = str(error)
            self._failures += 1
            if isinstance(error, PortError):
                self._reopen_at_s = time.monotonic() + _REOPEN_S
                self.report()
            return
        self._fault = ""
        self._readings += 1
        # The first reading has no velocity, and simulated time reads zero until it is published.
        if sample.velocity is not None and sample.stamp_ns:
            self._joints.publish(encode.joints(sample, self._names, self._frame))


def main() -> None:
    run(GelloLeader)
