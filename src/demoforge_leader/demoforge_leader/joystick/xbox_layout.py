"""Numbers any gamepad's axes and buttons as those of a wired Xbox pad.

A js* file numbers whatever the driver declares, in the order of the kernel's codes for it. So one
pad has other numbers by cable than over Bluetooth, and only the codes say which is which.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from demoforge_core.errors import DemoforgeError

# linux/input-event-codes.h
_ABS_X, _ABS_Y, _ABS_Z, _ABS_RX, _ABS_RY, _ABS_RZ = range(6)
_ABS_GAS, _ABS_BRAKE, _ABS_HAT0X, _ABS_HAT0Y = 0x09, 0x0A, 0x10, 0x11
_BTN_A, _BTN_B, _BTN_C, _BTN_X, _BTN_Y, _BTN_Z, _BTN_TL, _BTN_TR = range(0x130, 0x138)
_BTN_TL2, _BTN_TR2, _BTN_SELECT, _BTN_START, _BTN_MODE = range(0x138, 0x13D)
_BTN_THUMBL, _BTN_THUMBR = 0x13D, 0x13E

# The left stick and trigger, then the right stick and trigger.
_AXES = (
    # xpad and hid-playstation
    (_ABS_X, _ABS_Y, _ABS_Z, _ABS_RX, _ABS_RY, _ABS_RZ),
    # hid-microsoft, over Bluetooth
    (_ABS_X, _ABS_Y, _ABS_BRAKE, _ABS_Z, _ABS_RZ, _ABS_GAS),
)
_CROSS = (_ABS_HAT0X, _ABS_HAT0Y)

_OTHER_BUTTONS = (_BTN_TL, _BTN_TR, _BTN_SELECT, _BTN_START, _BTN_MODE, _BTN_THUMBL, _BTN_THUMBR)
_XBOX_BUTTONS = (_BTN_A, _BTN_B, _BTN_X, _BTN_Y, *_OTHER_BUTTONS)
# hid-playstation gives the upper button the code that xpad gives the left one.
_PLAYSTATION_BUTTONS = (_BTN_A, _BTN_B, _BTN_Y, _BTN_X, *_OTHER_BUTTONS)
# The first Bluetooth firmware counts its ten buttons off, whatever their codes mean.
_COUNTED_BUTTONS = (*range(_BTN_A, _BTN_TL2), None, _BTN_TL2, _BTN_TR2)


@dataclass(frozen=True)
class PadLayout:
    """For each axis and button in turn, its number in the js* file, or None if the pad lacks it."""

    axes: tuple[int | None, ...]
    buttons: tuple[int | None, ...]


def xbox_layout(path: str, axis_codes: Sequence[int], button_codes: Sequence[int]) -> PadLayout:
    """Find a wired Xbox pad's controls among those that a js* file's maps list."""
    axes = next((codes for codes in _AXES if set(codes) <= set(axis_codes)), None)
    if axes is None or _BTN_A not in button_codes:
        raise DemoforgeError(
            f"{path}: not a pad with two sticks and two triggers that its driver names. Write a "
            "joystick:= file without `layout`, with the numbers that jstest shows."
        )
    buttons: Sequence[int | None] = _XBOX_BUTTONS
    if _BTN_C in button_codes and _BTN_START not in button_codes:
        buttons = _COUNTED_BUTTONS
    elif _BTN_TL2 in button_codes and _BTN_C not in button_codes:
        buttons = _PLAYSTATION_BUTTONS
    return PadLayout(_numbers((*axes, *_CROSS), axis_codes), _numbers(buttons, button_codes))


def _numbers(wanted: Sequence[int | None], codes: Sequence[int]) -> tuple[int | None, ...]:
    numbers: dict[int | None, int] = {code: number for number, code in enumerate(codes)}
    return tuple(numbers.get(code) for code in wanted)
