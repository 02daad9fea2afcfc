"""Limits how hard a gripper's servo pushes."""

MOVING_LIMIT = 500
HOLDING_LIMIT = 200
"""In thousandths of full drive. LeRobot sets the servo to trip after 2 s above 250."""

_ARRIVED_TICKS = 15
_STALL_S = 0.3


class GripLimit:
    """Gives a moving jaw enough torque to be quick, and a stopped one only enough to hold."""

    def __init__(self) -> None:
        self._direction = 0
        self._ticks, self._moved_s = 0, 0.0
        self._is_stalled = False

    def update(self, goal: int, ticks: int, now_s: float) -> int:
        """Give the torque limit for a jaw that is at `ticks`."""
        direction = 0
        if abs(goal - ticks) > _ARRIVED_TICKS:
            direction = 1 if goal > ticks else -1
        if direction != self._direction or not direction:
            self._direction, self._is_stalled = direction, False
            self._ticks, self._moved_s = ticks, now_s
        elif abs(ticks - self._ticks) > _ARRIVED_TICKS:
            self._ticks, self._moved_s = ticks, now_s
        elif now_s - self._moved_s >= _STALL_S:
            self._is_stalled = True
        return HOLDING_LIMIT if self._is_stalled else MOVING_LIMIT
