"""Reads a USB pedal's /dev/input/event*, which unlike a terminal tells of its release."""

from demoforge_core.errors import DemoforgeError
from demoforge_leader.joystick.device import Reading
from demoforge_leader.joystick.input_file import EV_KEY, EV_SYN, INPUT_EVENT, SYN_DROPPED, InputFile

_RELEASED, _PRESSED = 0, 1


class Pedal:
    """A pedal as one button, which is down while any of its keys is. It types nothing."""

    def __init__(self, file: InputFile) -> None:
        if not file.is_evdev:
            raise DemoforgeError(
                f"{file.path}: not an event file. Name the pedal's /dev/input/by-id/*-event-*."
            )
        file.grab("Stop that one.")
        self._file = file
        self._down: set[int] = set()

    def poll(self, now_s: float) -> list[Reading]:
        readings = [self._reading()]
        for _, _, kind, code, value in self._file.read(INPUT_EVENT):
            if (kind, value) == (EV_KEY, _PRESSED):
                self._down.add(code)
            elif (kind, value) == (EV_KEY, _RELEASED):
                self._down.discard(code)
            elif (kind, code) == (EV_SYN, SYN_DROPPED):
                # What the kernel dropped may have been a release.
                self._down.clear()
            else:
                continue
            readings.append(self._reading())
        return readings

    def _reading(self) -> Reading:
        return Reading([], [int(bool(self._down))])
