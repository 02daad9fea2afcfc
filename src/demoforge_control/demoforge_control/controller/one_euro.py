"""The One-Euro filter of Casiez, Roussel and Vogel, for samples slower than its output."""

import math
from dataclasses import dataclass

import numpy as np

from demoforge_control.controller.stored_array import StoredArray
from demoforge_core.geometry.poses import Array


@dataclass
class OneEuroFilter:
    """A low-pass filter whose cutoff rises with speed.

    The speed estimate changes only with a sample. Updated every tick, it would pulse.
    """

    sample: StoredArray
    output: StoredArray
    speed: StoredArray

    @classmethod
    def resting_at(cls, sample: Array) -> "OneEuroFilter":
        return cls(sample, sample, np.zeros_like(sample))

    def observe(self, sample: Array, interval_s: float, speed_cutoff_hz: float) -> None:
        turn = math.tau * speed_cutoff_hz * interval_s
        measured = (sample - self.sample) / interval_s
        self.speed = self.speed + turn / (turn + 1) * (measured - self.speed)
        self.sample = sample

    def advance(self, period_s: float, min_cutoff_hz: float, beta: float) -> None:
        radians = math.tau * period_s
        turn = abs(self.speed) * (beta * radians) + min_cutoff_hz * radians
        self.output = self.output + turn / (turn + 1) * (self.sample - self.output)
