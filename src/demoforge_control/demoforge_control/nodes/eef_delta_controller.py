"""Runs the controller for one arm that a leader drives."""

from demoforge_control.controller.config import ControllerConfig, load_controller_config
from demoforge_control.follower.rig_followers import FollowerRigConfig
from demoforge_control.loop import ControlLoop
from demoforge_control.modes import LED
from demoforge_control.nodes.arm_port import ArmPort
from demoforge_core.errors import lookup
from demoforge_robot.kinematics.chain import measure_chain
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.spin import run


class ControllerNodeConfig(FollowerRigConfig):
    arm: str = ""
    """Which arm to drive. If empty, the robot's only one."""
    config: str = ""
    """A built-in controller config or a path, for the other parameters. If empty, the
    follower's, or eef_delta."""
    with_leader: bool = True
    """Whether to expect a leader. A policy can run without one."""


class ControllerNode(RigNode):
    def __init__(self) -> None:
        super().__init__("eef_delta_controller")
        setup = Parameters(self, ControllerNodeConfig()).value
        robot = setup.load_brief().robot
        name = robot.choose_arm(setup.arm)
        follower = setup.load_followers().get(name)
        usual = follower.limits if follower else "eef_delta"
        chain = measure_chain(robot.arms[name])
        config = load_controller_config(setup.config or usual).for_arm(chain)
        config = config.model_copy(update={"home": config.home or robot.arms[name].home})
        config = Parameters(self, config, ("pos_scale", "ik"), self._tune).value
        lookup("mode", config.mode, LED)
        self._loop = ControlLoop({name: chain}, {name: config})
        self._control = self._loop.arms[name]
        self._port = ArmPort(self, name, self._control, setup.with_leader)
        self.every(self._loop.period_s, self._tick)

    def health(self) -> Health:
        return self._port.health()

    def _tune(self, config: ControllerConfig) -> None:
        self._control.controller.tune(config)
        self._port.publish_tuning()

    def _tick(self) -> None:
        self._port.collect()
        for _, tick in self._loop.tick(self.now_ns()):
            self._port.publish(tick)


def main() -> None:
    run(ControllerNode)
