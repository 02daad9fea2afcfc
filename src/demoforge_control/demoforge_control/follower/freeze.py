"""Tells a driver that repeats its last reading from an arm that stands still."""

import numpy as np

from demoforge_control.safety.guard import largest
from demoforge_core.geometry.poses import Array

# A real joint's current or torque wavers by more than this, in amperes or newton metres.
_NOISE = 1e-3
_SMOOTHING = 0.05
_NOISY_SHARE = 0.5
_MOVING_RAD_S = 0.01


class FreezeWatch:
    """Judges whether a reading could honestly be the same as the one before, to the very bit.

    It cannot if it says that the arm is moving, or if the efforts were noisy until then, as a real
    arm's are even at rest. Mock hardware and simulators come to rest smoothly, and may repeat.
    """

    def __init__(self) -> None:
        self.repeated = False
        self.frozen = False
        """Whether the last reading was a repeat that a working arm would not give."""
        self.changed_ns = 0
        """The stamp of the last reading that differed from the one before."""
        self._reading = b""
        self._effort = self._change = np.zeros(1)
        self._wavering = 0.0
        """The recent share of readings in which some effort turned round."""
        self._must_change = False

    def observe(self, stamp_ns: int, position: Array, velocity: Array, effort: Array) -> None:
        reading = position.tobytes() + velocity.tobytes() + effort.tobytes()
        self.repeated, self._reading = reading == self._reading, reading
        change = effort - self._effort
        turned = min((change * self._change).tolist()) < -(_NOISE**2)
        self._wavering += _SMOOTHING * (float(turned) - self._wavering)
        if not self.repeated:
            self._effort, self._change, self.changed_ns = effort, change, stamp_ns
            self._must_change = self._wavering > _NOISY_SHARE or largest(velocity) > _MOVING_RAD_S
        self.frozen = self.repeated and self._must_change
