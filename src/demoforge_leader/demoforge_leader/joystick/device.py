"""What the readers of gamepads, SpaceMice and pedals have in common."""

from typing import NamedTuple, Protocol


class Reading(NamedTuple):
    """A device's state, as a Joy message holds it."""

    axes: list[float]
    buttons: list[int]


class Device(Protocol):
    """A gamepad, a SpaceMouse or a pedal that can be polled."""

    def poll(self, now_s: float) -> list[Reading]:
        """Read the state at each change of a button, so that no brief press is lost, and now.

        Raises:
            UnpluggedError: If the device has gone.
        """
