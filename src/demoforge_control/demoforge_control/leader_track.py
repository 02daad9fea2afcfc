"""A leader's recent past: unwrapped, filtered, and whether it is at rest."""

from dataclasses import dataclass

import numpy as np

from demoforge_control.config import EefDeltaConfig
from demoforge_control.one_euro import OneEuroFilter
from demoforge_control.stored import StoredArray
from demoforge_core.poses import Array, wrap
from demoforge_core.samples import NS, JointSample

WINDOW_S = 0.3
_MAX_WINDOW_SAMPLES = 512
_MIN_INTERVAL_S = 0.001


@dataclass
class LeaderTrack:
    filter: OneEuroFilter
    trigger: float
    window: list[tuple[int, StoredArray]]
    """The stamps and angles of the last WINDOW_S."""

    @classmethod
    def begin(cls, sample: JointSample, near: Array) -> "LeaderTrack":
        """The angles move by whole turns, to the equivalent that is nearest to `near`."""
        angles = _unwrap(sample.position, near)
        return cls(OneEuroFilter.resting_at(angles), sample.gripper, [(sample.stamp_ns, angles)])

    def observe(self, sample: JointSample, config: EefDeltaConfig) -> None:
        now = sample.stamp_ns
        angles = _unwrap(sample.position, self.filter.sample)
        interval_s = min(max((now - self.window[-1][0]) / NS, _MIN_INTERVAL_S), config.stale_s)
        self.filter.observe(angles, interval_s, config.filter_speed_cutoff_hz)
        self.trigger = sample.gripper
        recent = self.window[-_MAX_WINDOW_SAMPLES:]
        self.window = [entry for entry in recent if 0 < now - entry[0] <= WINDOW_S * NS]
        self.window.append((now, angles))

    def speed(self) -> float | None:
        """The fastest joint's, in rad/s. None until the samples span half the window."""
        span_s = (self.window[-1][0] - self.window[0][0]) / NS
        if span_s < WINDOW_S / 2:
            return None
        return float(np.ptp([angles for _, angles in self.window], axis=0).max() / span_s)


def _unwrap(angles: Array, near: Array) -> Array:
    # In this form, an angle that needs no turn keeps its very bits.
    offset = angles - near
    return angles - (offset - wrap(offset))
