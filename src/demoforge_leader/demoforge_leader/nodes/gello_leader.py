"""Publishes a leader arm's joints and trigger."""

from collections.abc import Callable

from pydantic import Field

from demoforge_core.config.rig import RigConfig
from demoforge_leader.nodes.gello_port import RATE_HZ, GelloPort
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.spin import run


class GelloLeaderConfig(RigConfig):
    arm: str = ""
    """The arm that this leader moves. It may be empty if the robot has only one."""
    config: str = ""
    """The leader's calibration: a built-in name or a path. If empty, the one for this arm."""
    port: str = ""
    """The serial port. If empty, the calibration's."""
    real: bool = False
    """Whether the arm is a real one, which a built-in calibration may not drive."""
    rate_hz: float = Field(default=RATE_HZ, ge=1, le=1000)
    """How often to read the leader."""


class GelloLeader(RigNode):
    def __init__(self) -> None:
        super().__init__("gello_leader")
        config = Parameters(self, GelloLeaderConfig()).value
        robot = config.load_brief().robot
        arm = robot.choose_arm(config.arm)
        self._port = GelloPort(self, robot, arm, config.config, config.port, config.real)
        self._port.tick()
        self.every(1 / config.rate_hz, self._port.tick)

    def health(self) -> Health:
        return self._port.health()

    def close(self, hurried: Callable[[], bool]) -> None:
        self._port.close()


def main() -> None:
    run(GelloLeader)
