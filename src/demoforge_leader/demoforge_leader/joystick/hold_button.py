"""A button that must be held for the robot to move."""

import math
from collections.abc import Sequence

from demoforge_core.errors import DemoforgeError

# ROS's joy_node repeats itself 20 times a second.
_SILENCE_S = 0.2


class HoldButton:
    """A hold-to-run button.

    It counts as held only after it was seen released, so that a jammed button enables nothing.
    """

    def __init__(self, number: int) -> None:
        self._number = number
        self._was_released = False
        self._held_s = -math.inf

    def read(self, buttons: Sequence[int], now_s: float) -> None:
        if self._number >= len(buttons):
            self.reset()
            raise DemoforgeError(
                f"the device has {len(buttons)} buttons, and deadman_button is {self._number}"
            )
        if not buttons[self._number]:
            self._was_released, self._held_s = True, -math.inf
        elif self._was_released:
            self._held_s = now_s

    def reset(self) -> None:
        """Count the button as never seen, because its device has gone."""
        self._was_released, self._held_s = False, -math.inf

    def is_held(self, now_s: float) -> bool:
        return now_s - self._held_s <= _SILENCE_S
