"""Reads a Linux input device, with the axes and buttons that ROS's own nodes would give it."""

import glob
import os
import struct
from pathlib import Path

from demoforge_core.errors import DemoforgeError

# linux/joystick.h: milliseconds, value, type and number.
_JS_EVENT = struct.Struct("=IhBB")
_JS_BUTTON, _JS_AXIS, _JS_INITIAL = 1, 2, 0x80
_JS_FULL = 32767

# linux/input.h: seconds, microseconds, type, code and value.
_INPUT_EVENT = struct.Struct("@llHHi")
_EV_KEY, _EV_REL, _EV_ABS, _BTN_0 = 1, 2, 3, 0x100
# The cap's own x is to the right, its y toward the operator and its z down.
_CAP_AXES = ((1, -1), (0, -1), (2, -1), (4, -1), (3, -1), (5, -1))
_CAP_FULL = 350
# A cap that reports relative axes says nothing of one that is back at zero.
_CAP_SILENCE_S = 0.1

_MAX_BUTTONS = 64
_BATCH = 256


class Device:
    """A gamepad's /dev/input/js*, as `joy_node` has it, or a SpaceMouse's /dev/input/event*."""

    def __init__(self, pattern: str) -> None:
        # A pattern may well be absolute, which pathlib's glob refuses.
        self.path = min(glob.glob(pattern), default=pattern)  # noqa: PTH207
        try:
            self._descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        except PermissionError:
            raise DemoforgeError(
                f"{self.path}: no permission. Run: sudo usermod -aG input $USER, and log in again."
            ) from None
        except OSError as error:
            raise DemoforgeError(f"{self.path}: {error.strerror}. Plug it in.") from None
        self._is_cap = Path(self.path).resolve().name.startswith("event")
        self.axes = [0.0] * 6 if self._is_cap else []
        self.buttons = [0] * 2 if self._is_cap else []
        self._relative_s: dict[int, float] = {}

    def poll(self, now_s: float) -> None:
        event = _INPUT_EVENT if self._is_cap else _JS_EVENT
        try:
            data = os.read(self._descriptor, event.size * _BATCH)
            if not data or len(data) % event.size:
                raise DemoforgeError(f"{self.path}: unplugged, or not an input device.")
        except BlockingIOError:
            data = b""
        except OSError as error:
            raise DemoforgeError(f"{self.path}: unplugged ({error.strerror}).") from None
        for fields in event.iter_unpack(data):
            if self._is_cap:
                self._on_cap(now_s, *fields[2:])
            else:
                self._on_gamepad(*fields[1:])
        for axis, heard_s in self._relative_s.items():
            self.axes[axis] *= now_s - heard_s < _CAP_SILENCE_S

    def close(self) -> None:
        os.close(self._descriptor)

    def _on_gamepad(self, value: int, kind: int, number: int) -> None:
        if kind & ~_JS_INITIAL == _JS_AXIS:
            self.axes += [0.0] * (number + 1 - len(self.axes))
            self.axes[number] = -value / _JS_FULL
        elif kind & ~_JS_INITIAL == _JS_BUTTON:
            self._press(number, value)

    def _on_cap(self, now_s: float, kind: int, code: int, value: int) -> None:
        if kind in (_EV_REL, _EV_ABS) and code < len(_CAP_AXES):
            axis, sign = _CAP_AXES[code]
            self.axes[axis] = min(max(sign * value / _CAP_FULL, -1.0), 1.0)
            if kind == _EV_REL:
                self._relative_s[axis] = now_s
        elif kind == _EV_KEY and 0 <= code - _BTN_0 < _MAX_BUTTONS:
            self._press(code - _BTN_0, value)

    def _press(self, number: int, value: int) -> None:
        self.buttons += [0] * (number + 1 - len(self.buttons))
        self.buttons[number] = int(bool(value))
