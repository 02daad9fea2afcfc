"""The driver of SO-101 followers. `arm_bridge` guards it as it does a UR's."""

from collections.abc import Callable

from pydantic import Field

from demoforge_core.config.rig import RigConfig
from demoforge_core.errors import ConfigError
from demoforge_leader.arms.feetech.follower_calibration import follower_calibration, own_leaders
from demoforge_leader.nodes.follower_port import FollowerPort
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.spin import run


class FeetechFollowerConfig(RigConfig):
    port: str = ""
    """Each arm's serial port, left first, with a comma between. Empty for another kind of arm."""
    calibration: str = ""
    """Each arm's calibration file, in the same order."""
    leader: str = ""
    """The leaders' calibrations, by which swapped ports are recognised."""
    rate_hz: float = Field(default=50.0, ge=10, le=250)
    """How often to read and command each arm."""


class FeetechFollowerNode(RigNode):
    def __init__(self) -> None:
        super().__init__("feetech_follower")
        config = Parameters(self, FeetechFollowerConfig()).value
        robot, leaders = config.load_brief().robot, own_leaders(config.leader)
        files = config.per_arm("follower_calibration", config.calibration)
        self._arms = {
            arm: FollowerPort(
                self, arm, follower_calibration(files[arm], robot, arm, leaders), port, leaders
            )
            for arm, port in config.per_arm("follower_port", config.port).items()
            if port
        }
        if not self._arms:
            raise ConfigError("name the SO-101's serial port, as in follower_port:=/dev/ttyACM0.")
        for arm in self._arms.values():
            self.every(1 / config.rate_hz, arm.tick)

    def health(self) -> Health:
        parts = {name: arm.health() for name, arm in self._arms.items()}
        return Health.of_all(parts) if len(parts) > 1 else next(iter(parts.values()))

    def close(self, hurried: Callable[[], bool]) -> None:
        for arm in self._arms.values():
            arm.close()


def main() -> None:
    run(FeetechFollowerNode)
