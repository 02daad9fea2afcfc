"""Makes real arms' drivers, or another simulator's bridge, look like `sim_bridge` to the rig."""

from collections.abc import Callable

from demoforge_control.follower.config import load_follower
from demoforge_control.follower.rig_followers import FollowerRigConfig
from demoforge_control.nodes.bridge_port import BridgePort
from demoforge_core.errors import ConfigError
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.spin import run


class ArmBridgeConfig(FollowerRigConfig):
    arm: str = ""
    """The one arm to serve. If empty, each of the robot's."""
    follower: str = "ur"
    """A built-in follower or a path, which names the driver's topics. Or one for each arm, with
    commas between, left first."""


class ArmBridge(RigNode):
    def __init__(self) -> None:
        super().__init__("arm_bridge")
        setup = Parameters(self, ArmBridgeConfig()).value
        if not setup.follower:
            raise ConfigError("name a follower, as in follower:=ur_no_gripper.")
        robot = setup.load_brief().robot
        if setup.arm:
            followers = {robot.choose_arm(setup.arm): load_follower(setup.follower, setup.arm)}
        else:
            followers = setup.load_followers()
        self._ports = {
            arm: BridgePort(self, arm, robot.arms[arm], follower)
            for arm, follower in followers.items()
        }
        for port in self._ports.values():
            port.tick()

    def health(self) -> Health:
        return Health.of_all({arm: port.health() for arm, port in self._ports.items()})

    def close(self, hurried: Callable[[], bool]) -> None:
        for port in self._ports.values():
            port.close()


def main() -> None:
    run(ArmBridge)
