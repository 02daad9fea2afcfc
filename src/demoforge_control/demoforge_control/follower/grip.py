"""Decides when to send a gripper its command."""

import math

from demoforge_core.streams.samples import Mode

_DEADBAND = 0.01


class GripPacer:
    """Limits the rate of a gripper's commands.

    A gripper is left alone until someone drives the arm, so that starting up drops nothing.
    """

    def __init__(self, rate_hz: float) -> None:
        self.sent: float | None = None
        self._period_s = 1 / rate_hz
        self._sent_s = -math.inf

    def due(self, command: float, mode: Mode, now_s: float) -> bool:
        if not (mode.engaged or mode == Mode.POLICY):
            return False
        moved = self.sent is None or abs(command - self.sent) >= _DEADBAND
        at_an_end = command in (0.0, 1.0) and command != self.sent
        if not (moved or at_an_end) or now_s - self._sent_s < self._period_s:
            return False
        self.sent, self._sent_s = command, now_s
        return True
