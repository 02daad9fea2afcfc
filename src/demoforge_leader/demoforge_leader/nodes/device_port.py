"""A file under /dev/input that may be plugged in and unplugged while its node runs."""

import time
from collections.abc import Callable
from functools import partial

from demoforge_core.errors import DemoforgeError
from demoforge_leader.joystick.device import Device, Reading
from demoforge_leader.joystick.gamepad import Gamepad
from demoforge_leader.joystick.input_file import InputFile
from demoforge_leader.joystick.mapping import JoystickConfig
from demoforge_leader.joystick.spacemouse import SpaceMouse
from demoforge_leader.nodes.outage import Outage
from demoforge_ros.node.base import Health

_REOPEN_S = 0.5


class DevicePort:
    """Opens the file that matches `pattern` whenever it can, and reads it with a `reader`."""

    def __init__(self, name: str, pattern: str, reader: Callable[[InputFile], Device]) -> None:
        self._pattern, self._reader = pattern, reader
        self._file: InputFile | None = None
        self._device: Device | None = None
        self._outage = Outage(f"the {name}")
        self._reopen_at_s = 0.0

    @classmethod
    def of_joystick(cls, name: str, joystick: JoystickConfig, path: str) -> "DevicePort":
        """Make one for a gamepad or a SpaceMouse. Without a `path`, the mapping's is read."""
        return cls(name, path or joystick.device, partial(_read_joystick, joystick))

    @property
    def is_open(self) -> bool:
        return self._device is not None

    def health(self) -> Health:
        path = self._file.path if self._file else self._pattern
        return self._outage.health() or Health(f"reading {path}")

    def poll(self) -> list[Reading]:
        """Read the device, which gives nothing while it is away."""
        now_s = time.monotonic()
        if now_s < self._reopen_at_s:
            return []
        try:
            self._file = self._file or InputFile(self._pattern)
            self._device = self._device or self._reader(self._file)
            readings = self._device.poll(now_s)
        except DemoforgeError as error:
            self.close()
            self._outage.note(error)
            self._reopen_at_s = now_s + _REOPEN_S
            return []
        self._outage.end()
        return readings

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = self._device = None


def _read_joystick(joystick: JoystickConfig, file: InputFile) -> Device:
    return SpaceMouse(file) if file.is_evdev else Gamepad(file, joystick.layout == "xbox")
