"""Reads a SpaceMouse's /dev/input/event*, with the axes that ROS's spacenav_node gives it."""

from demoforge_leader.joystick.device import Reading
from demoforge_leader.joystick.input_file import (
    EV_ABS,
    EV_KEY,
    EV_REL,
    EV_SYN,
    INPUT_EVENT,
    SYN_DROPPED,
    InputFile,
)

# The cap's own x is to the right, its y toward the operator and its z down.
_AXES = ((1, -1), (0, -1), (2, -1), (4, -1), (3, -1), (5, -1))
_FULL = 350
# A cap that reports relative axes says nothing of one that is back at zero.
_SILENCE_S = 0.1
_BTN_0, _BUTTONS = 0x100, 64


class SpaceMouse:
    """An event file's reader, which gives six axes from -1 to 1."""

    def __init__(self, file: InputFile) -> None:
        file.grab(
            "If that is spacenavd, run `sudo systemctl stop spacenavd`, or put `grab = false` in "
            "/etc/spnavrc and restart it."
        )
        self._file = file
        self._axes, self._buttons = [0.0] * len(_AXES), [0] * _BUTTONS
        self._relative_s: dict[int, float] = {}

    def poll(self, now_s: float) -> list[Reading]:
        readings = []
        for _, _, kind, code, value in self._file.read(INPUT_EVENT):
            if kind in (EV_REL, EV_ABS) and code < len(_AXES):
                axis, sign = _AXES[code]
                self._axes[axis] = min(max(sign * value / _FULL, -1.0), 1.0)
                if kind == EV_REL:
                    self._relative_s[axis] = now_s
            elif kind == EV_KEY and 0 <= code - _BTN_0 < _BUTTONS:
                self._buttons[code - _BTN_0] = int(bool(value))
                readings.append(self._reading())
            elif (kind, code) == (EV_SYN, SYN_DROPPED):
                # What the kernel dropped may have been the return to rest.
                self._axes, self._buttons = [0.0] * len(_AXES), [0] * _BUTTONS
        for axis, received_s in self._relative_s.items():
            if now_s - received_s >= _SILENCE_S:
                self._axes[axis] = 0.0
        return [*readings, self._reading()]

    def _reading(self) -> Reading:
        return Reading(list(self._axes), list(self._buttons))
