"""Publishes a gamepad or a SpaceMouse as `joy`, unless another node does."""

import time
from collections.abc import Callable
from typing import Literal

from demoforge_core.config import Config
from demoforge_core.errors import DemoforgeError
from demoforge_leader.joystick.device import Device
from demoforge_leader.joystick.mapping import load_joystick
from demoforge_ros import encode, topics
from demoforge_ros.node import Health, RigNode
from demoforge_ros.parameters import Parameters
from demoforge_ros.spin import run

_RATE_HZ = 50
_LOOK_S = 0.5


class JoyDeviceConfig(Config):
    kind: Literal["gamepad", "spacemouse"] = "gamepad"
    """Which built-in mapping gives the default device."""
    joystick: str = ""
    """A mapping's file, in place of that one."""
    device: str = ""
    """A gamepad's /dev/input/js*, or a SpaceMouse's /dev/input/event*."""


class JoyDevice(RigNode):
    def __init__(self) -> None:
        super().__init__("joy_device")
        config = Parameters(self, JoyDeviceConfig()).value
        self._pattern = config.device or load_joystick(config.joystick or config.kind).device
        self._joy = self.publisher(topics.JOY)
        self._device: Device | None = None
        self._health = Health("starting")
        self.every(_LOOK_S, self._look)
        self.every(1 / _RATE_HZ, self._tick)

    def health(self) -> Health:
        return self._health

    def close(self, hurried: Callable[[], bool] = bool) -> None:
        if self._device:
            self._device.close()
        self._device = None

    def _look(self) -> None:
        if self.count_publishers(self._joy.topic_name) > 1:
            self.close()
            self._health = Health(f"standing by, as another node publishes {topics.JOY.name}")
        elif not self._device:
            try:
                self._device = Device(self._pattern)
                self._health = Health(f"reading {self._device.path}")
            except DemoforgeError as error:
                self._health = Health.error(str(error))

    def _tick(self) -> None:
        if not (device := self._device):
            return
        try:
            device.poll(time.monotonic())
            axes, buttons = device.axes, device.buttons
        except DemoforgeError as error:
            self.close()
            self._health = Health.error(str(error))
            return
        if axes:
            self._joy.publish(encode.joy(self.now_ns(), axes, buttons, self.frame("joy")))


def main() -> None:
    run(JoyDevice)
