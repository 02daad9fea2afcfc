"""Publishes a gamepad or a SpaceMouse as `joy`, unless another node does."""

from collections.abc import Callable
from typing import Any, Literal

from demoforge_core.config.base import Config
from demoforge_leader.joystick.mapping import load_joystick
from demoforge_leader.nodes.device_port import DevicePort
from demoforge_ros import topics
from demoforge_ros.messages import encode
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.spin import run

_RATE_HZ = 50


class JoyDeviceConfig(Config):
    kind: Literal["gamepad", "spacemouse"] = "gamepad"
    """Which built-in mapping gives the default device."""
    joystick: str = ""
    """A mapping's file, in place of that one."""
    device: str = ""
    """A gamepad's /dev/input/js*, or a SpaceMouse's /dev/input/event*."""


class JoyDevice(RigNode):
    """Reads a joystick and publishes it.

    Its publisher exists only while it reads a device, so that another node need not yield.
    """

    def __init__(self) -> None:
        super().__init__("joy_device")
        config = Parameters(self, JoyDeviceConfig()).value
        joystick = load_joystick(config.joystick or config.kind)
        self._port = DevicePort.of_joystick(config.kind, joystick, config.device)
        self._topic = self.resolve_topic_name(topics.JOY.name)
        self._joy: Any = None
        self._standing_by = False
        self.every(1 / _RATE_HZ, self._tick)

    def health(self) -> Health:
        if self._standing_by:
            return Health(f"standing by, as another node publishes {topics.JOY.name}")
        return self._port.health()

    def close(self, hurried: Callable[[], bool]) -> None:
        self._port.close()

    def _tick(self) -> None:
        self._standing_by = self.count_publishers(self._topic) > (1 if self._joy else 0)
        if self._standing_by:
            self._port.close()
        else:
            for reading in self._port.poll():
                self._joy = self._joy or self.publisher(topics.JOY)
                self._joy.publish(encode.joy(self.now_ns(), *reading, self.frame("joy")))
        if self._joy and not self._port.is_open:
            self.destroy_publisher(self._joy)
            self._joy = None


def main() -> None:
    run(JoyDevice)
