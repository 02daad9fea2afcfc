"""A profile's inputs: its GELLOs or its hands, and the buttons that engage and record."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import PositiveFloat

from demoforge_core.config.rig import RigConfig
from demoforge_core.profile.description import owner
from demoforge_core.streams.documents import StatusDocument
from demoforge_core.streams.tracked_input import PUSHED, Device
from demoforge_leader.arms.robot_calibration import gellos_of
from demoforge_leader.joystick.mapping import JoystickConfig, load_joystick
from demoforge_leader.keyboard.actions import service_peers
from demoforge_leader.nodes.caller import ServiceCaller
from demoforge_leader.nodes.gello_port import RATE_HZ, GelloPort
from demoforge_leader.nodes.virtual_input import VirtualInput
from demoforge_leader.take_buttons import TakeButtons
from demoforge_leader.virtual_hands import SPEED, TURN_SPEED, VirtualHands, movable
from demoforge_ros import topics
from demoforge_ros.messages import decode
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.spin import run

_POLL_S = 0.05
_RETRY_S = 0.5


class TeleopInputConfig(RigConfig):
    input: Device = "keyboard"
    """What moves the hands. With studio, replay and external, another node publishes them."""
    joystick: str = ""
    """A mapping of axes and buttons, in place of the built-in gamepad or spacemouse."""
    deadman: str = ""
    """The launch's deadman. If it is this input, the button to hold has no other action."""
    leader: str = ""
    """The GELLOs' calibrations, left first, with a comma between. If empty, the profile's."""
    real: bool = False
    """Whether the arms are real ones, which a built-in calibration may not drive."""
    port: str = ""
    """The GELLOs' serial ports, left first, with a comma between. If empty, the profile's."""
    auto_record: bool = False
    """Whether a take starts on engaging, and is kept on disengaging."""
    speed: PositiveFloat = SPEED
    """Of a hand that keys or sticks move, in m/s."""
    turn_speed: PositiveFloat = TURN_SPEED
    """The same, in rad/s."""

    def load_joystick(self) -> JoystickConfig | None:
        if self.input not in ("gamepad", "spacemouse"):
            return None
        joystick = load_joystick(self.joystick or self.input)
        return joystick.for_a_deadman() if self.deadman == self.input else joystick


class TeleopInput(RigNode):
    def __init__(self) -> None:
        super().__init__("teleop_input")
        config = Parameters(self, TeleopInputConfig()).value
        robot, profile = config.load_brief().robot, config.load_profile()
        arms, say = list(robot.arms), self.get_logger().info
        caller = ServiceCaller(self, service_peers(arms))
        self._buttons = buttons = TakeButtons(arms, caller.send, say, config.auto_record)
        self._parts: dict[str, GelloPort | VirtualInput] = {}
        for settings in gellos_of(profile, config.leader, config.port):
            arm = robot.choose_arm(owner(settings.robot_path))
            gello = GelloPort(self, robot, arm, settings.config, settings.port, config.real)
            self._parts[arm] = gello
            self.every(1 / RATE_HZ, gello.tick)
        if (parts := movable(profile, robot)) and config.input in PUSHED:
            hands = VirtualHands(parts, config.speed, config.turn_speed)
            joystick, twist = config.load_joystick(), config.input == "twist"
            self._parts["hands"] = VirtualInput(self, hands, buttons.press, joystick, twist)
        else:
            for side, topic in topics.INPUT_JOYS.items():
                self.every(_POLL_S, self.on_demand(topic, partial(self._on_controls, side)))
        for arm in arms:
            on_status = partial(self._on_status, arm)
            self.subscribe_document(topics.CONTROL_STATUS.of(arm), StatusDocument, on_status)
        self.every(_POLL_S, caller.poll)
        self.every(_RETRY_S, buttons.tick)

    def health(self) -> Health:
        parts = {name: part.health() for name, part in self._parts.items()}
        return Health.of_all(parts) if parts else Health("watching the buttons")

    def close(self, hurried: Callable[[], bool]) -> None:
        for part in self._parts.values():
            part.close()

    def _on_controls(self, side: str, message: Any) -> None:
        self._buttons.on_controls(side, decode.controls(message))

    def _on_status(self, arm: str, status: StatusDocument) -> None:
        self._buttons.on_mode(arm, status.mode)


def main() -> None:
    run(TeleopInput)
