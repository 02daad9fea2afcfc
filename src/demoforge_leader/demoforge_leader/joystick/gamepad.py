"""Reads a gamepad's /dev/input/js*, with the signs that ROS's joy_node gives its axes."""

import struct
from array import array

from demoforge_leader.joystick.device import Reading
from demoforge_leader.joystick.input_file import InputFile
from demoforge_leader.joystick.xbox_layout import PadLayout, xbox_layout

# linux/joystick.h: milliseconds, value, type and number.
_JS_EVENT = struct.Struct("=IhBB")
_JS_BUTTON, _JS_AXIS, _JS_INITIAL = 1, 2, 0x80
_JS_FULL = 32767
_JSIOCGAXES, _JSIOCGBUTTONS = 0x80016A11, 0x80016A12
_JSIOCGAXMAP, _JSIOCGBTNMAP = 0x80406A32, 0x84006A34


class Gamepad:
    """A js* file's reader. With `as_xbox`, it numbers the controls as a wired Xbox pad's."""

    def __init__(self, file: InputFile, as_xbox: bool) -> None:
        self._file = file
        self._layout = _read_layout(file) if as_xbox else None
        self._axes: dict[int | None, float] = {}
        self._buttons: dict[int | None, int] = {}

    def poll(self, now_s: float) -> list[Reading]:
        readings = []
        for _, value, kind, number in self._file.read(_JS_EVENT):
            if kind & ~_JS_INITIAL == _JS_AXIS:
                self._axes[number] = -value / _JS_FULL
            elif kind & ~_JS_INITIAL == _JS_BUTTON:
                self._buttons[number] = int(bool(value))
            if kind == _JS_BUTTON:
                readings.append(self._reading())
        # On opening, the kernel tells of the buttons and then of the axes.
        return [*readings, self._reading()] if self._axes else []

    def _reading(self) -> Reading:
        layout = self._layout or PadLayout(
            tuple(range(len(self._axes))), tuple(range(len(self._buttons)))
        )
        return Reading(
            [self._axes.get(number, 0.0) for number in layout.axes],
            [self._buttons.get(number, 0) for number in layout.buttons],
        )


def _read_layout(file: InputFile) -> PadLayout | None:
    (axes,), (buttons,) = file.ask(_JSIOCGAXES), file.ask(_JSIOCGBUTTONS)
    if not axes:
        return None
    button_codes = array("H", file.ask(_JSIOCGBTNMAP))[:buttons]
    return xbox_layout(file.path, file.ask(_JSIOCGAXMAP)[:axes], button_codes)
