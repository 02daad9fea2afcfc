"""A leader's recent past: unwrapped, filtered, how noisy it is, and whether it is at rest."""

from dataclasses import dataclass

import numpy as np

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.controller.one_euro import OneEuroFilter
from demoforge_control.controller.stored_array import StoredArray
from demoforge_core.geometry.poses import Array, wrap
from demoforge_core.streams.samples import NS, JointSample

WINDOW_S = 0.3
_MAX_WINDOW_SAMPLES = 512
_MIN_INTERVAL_S = 0.001

# Noise is learnt from how far samples fall from the line through the two before. For white noise
# that is two standard deviations, and a hand's smooth motion adds little.
_LEARNING_RATE = 0.08
# An encoder's steps and a hand's tremor stay below this, and are left as they are.
_CLEAN_RAD = 0.002
_MAX_NOISE_RAD = 0.025
_SPREAD = 4
"""The standard deviations that noise spans in a window."""


@dataclass
class LeaderTrack:
    filter: OneEuroFilter
    joints: StoredArray
    """What a controller follows."""
    trigger: float
    window: list[tuple[int, StoredArray]]
    """The stamps of the last WINDOW_S, each with the angles and then the trigger."""
    noise: StoredArray
    """The standard deviation of each of those."""

    @classmethod
    def begin(cls, sample: JointSample, near: Array) -> "LeaderTrack":
        """Start a track, with each angle moved by whole turns to be nearest to `near`."""
        angles = unwrap(sample.position, near)
        values = np.append(angles, sample.gripper)
        window = [(sample.stamp_ns, values)]
        return cls(OneEuroFilter.resting_at(angles), angles, sample.gripper, window, 0 * values)

    def observe(self, sample: JointSample, config: ControllerConfig) -> None:
        now = sample.stamp_ns
        angles = unwrap(sample.position, self.filter.sample)
        interval_s = min(max((now - self.window[-1][0]) / NS, _MIN_INTERVAL_S), config.stale_s)
        self.filter.observe(angles, interval_s, config.filter_speed_cutoff_hz)
        self.trigger = sample.gripper
        recent = self.window[-_MAX_WINDOW_SAMPLES:]
        self.window = [entry for entry in recent if 0 < now - entry[0] <= WINDOW_S * NS]
        self.window.append((now, np.append(angles, sample.gripper)))
        if len(self.window) > 2:
            self._learn_noise()

    def advance(self, config: ControllerConfig, followed: bool) -> None:
        """Step the filter by one tick.

        While `followed`, the joints have as much slack as the filter leaves of the noise.
        """
        self.filter.advance(config.period_s, config.filter_min_cutoff_hz, config.filter_beta)
        output = self.filter.output
        if followed and max(self.noise.tolist()[:-1]) > _CLEAN_RAD:
            slack = 2 * np.maximum(self.noise[:-1] - _CLEAN_RAD, 0)
            output = np.minimum(np.maximum(self.joints, output - slack), output + slack)
        self.joints = output

    def catch_up(self) -> None:
        """Skip the filter's lag, which is motion that was made before now.

        A noisy joint keeps its filtered angle, since its newest reading is no better.
        """
        self.filter.output = np.where(self.scatter() > 0, self.filter.output, self.filter.sample)
        self.joints = self.filter.output

    def scatter(self) -> Array:
        """Estimate how far apart noise alone puts each joint's readings, in radians."""
        return np.where(self.noise > _CLEAN_RAD, _SPREAD * self.noise, 0.0)[:-1]

    def trigger_scatter(self) -> float:
        return _SPREAD * float(self.noise[-1])

    def speed(self) -> float | None:
        """Give the fastest joint's speed in rad/s, once the samples span half the window."""
        span_s = (self.window[-1][0] - self.window[0][0]) / NS
        if span_s < WINDOW_S / 2:
            return None
        moved = np.ptp([values[:-1] for _, values in self.window], axis=0) - self.scatter()
        return float(moved.max() / span_s)

    def _learn_noise(self) -> None:
        (t0, first), (t1, second), (t2, third) = self.window[-3:]
        off_line = abs(third - second - (second - first) * ((t2 - t1) / max(t1 - t0, 1))) / 2
        # A sudden move counts for no more than a noisy sample would.
        change = np.minimum(off_line, 3 * self.noise + _CLEAN_RAD) - self.noise
        self.noise = np.minimum(self.noise + _LEARNING_RATE * change, _MAX_NOISE_RAD)


def unwrap(angles: Array, near: Array) -> Array:
    # In this form, an angle that needs no turn keeps its very bits.
    offset = angles - near
    return angles - (offset - wrap(offset))
