"""Publishes each arm's deadman from a pedal, or from a button of a gamepad or a SpaceMouse."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from std_msgs.msg import Bool

from demoforge_core.config.installed_files import expand_home
from demoforge_core.config.rig import RigConfig
from demoforge_core.errors import ConfigError
from demoforge_core.streams.tracked_input import Device
from demoforge_leader.joystick.hold_button import HoldButton
from demoforge_leader.joystick.mapping import load_joystick
from demoforge_leader.joystick.pedal import Pedal
from demoforge_leader.nodes.device_port import DevicePort
from demoforge_ros import topics
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.rivals import RivalWatch
from demoforge_ros.node.spin import run

_RATE_HZ = 50
_JOYSTICKS = ("gamepad", "spacemouse")
_SILENCE_S = 1.0


class DeadmanSwitchConfig(RigConfig):
    deadman: str = ""
    """What to hold: gamepad, spacemouse, or the path of a pedal's event file."""
    input: Device = "keyboard"
    """What moves a profile's hands. If that is the deadman too, its button comes on joy."""
    with_leader: bool = True
    """Whether that input runs."""
    joystick: str = ""
    """A mapping's file. If the input is another joystick, it is that one's."""
    device: str = ""
    """The joystick's file under /dev/input. If the input is another joystick, it is that one's."""


class DeadmanSwitch(RigNode):
    """Publishes false unless the button is known to be held.

    The controller takes silence for false.
    """

    def __init__(self) -> None:
        super().__init__("deadman_switch")
        config = Parameters(self, DeadmanSwitchConfig()).value
        number, self._port = _choose_button(config)
        self._button = HoldButton(number)
        self._received_s = 0.0
        deadmen = [topics.DEADMAN.of(arm) for arm in config.load_brief().robot.arms]
        self._outputs = [self.publisher(topic) for topic in deadmen]
        watched = deadmen if self._port else [*deadmen, topics.JOY]
        self._rivals = RivalWatch(self, [topic.name for topic in watched])
        self._collect = self._poll if self._port else self.on_demand(topics.JOY, self._on_joy)
        self.every(1 / _RATE_HZ, self._tick)

    def health(self) -> Health:
        if fault := self._rivals.fault():
            return Health.error(fault)
        now_s = time.monotonic()
        if self._port:
            health = self._port.health()
        elif now_s - self._received_s > _SILENCE_S:
            health = Health.waiting("the joystick", topics.JOY.name)
        else:
            health = Health(f"reading {topics.JOY.name}")
        return Health(health.message, health.level, {"held": self._button.is_held(now_s)})

    def close(self, hurried: Callable[[], bool]) -> None:
        self._publish(False)
        if self._port:
            self._port.close()

    def _tick(self) -> None:
        self._collect()
        self._publish(self._button.is_held(time.monotonic()) and not self._rivals.fault())

    def _poll(self) -> None:
        assert self._port
        for reading in self._port.poll():
            self._read(reading.buttons)
        if not self._port.is_open:
            self._button.reset()

    def _on_joy(self, message: Any) -> None:
        self._read(message.buttons)

    def _read(self, buttons: Sequence[int]) -> None:
        self._received_s = now_s = time.monotonic()
        was_held = self._button.is_held(now_s)
        self._button.read(buttons, now_s)
        # At once, since the next reading of this tick may be a new press.
        if was_held and not self._button.is_held(now_s):
            self._publish(False)

    def _publish(self, held: bool) -> None:
        for output in self._outputs:
            output.publish(Bool(data=held))


def _choose_button(config: DeadmanSwitchConfig) -> tuple[int, DevicePort | None]:
    """Give the button's number, and its device unless that comes on `joy`."""
    if "/" in config.deadman:
        return 0, DevicePort("pedal", str(expand_home(config.deadman)), Pedal)
    if config.deadman not in _JOYSTICKS:
        raise ConfigError(
            f"no deadman {config.deadman!r}. Give gamepad, spacemouse, or a pedal's event file, "
            "as in deadman:=/dev/input/by-id/usb-NAME-event-kbd."
        )
    input_is_joystick = config.with_leader and bool(config.profile) and config.input in _JOYSTICKS
    is_the_input = input_is_joystick and config.input == config.deadman
    mapping, path = config.joystick or config.deadman, config.device
    if input_is_joystick and not is_the_input:
        mapping, path = config.deadman, ""
    joystick = load_joystick(mapping)
    if joystick.deadman_button is None:
        raise ConfigError(f"{mapping}: name the button to hold, as in `deadman_button: 4`.")
    port = None if is_the_input else DevicePort.of_joystick(config.deadman, joystick, path)
    return joystick.deadman_button, port


def main() -> None:
    run(DeadmanSwitch)
