"""How a stand-in for a person moves: at its own pace, off the mark, and never quite still."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from demoforge_core.geometry.poses import Array, Pose, difference, make_pose, moved

_PACE = (0.8, 1.15)
_TURN_RAD_A_SECOND = 0.7
_AIM_SD_M = 0.002
_ARC_SD = 0.03
"""How far a move bows out of the straight line, as a share of its length."""
# Frequencies in hertz and amplitudes in metres: a slow sway, and physiological tremor.
_WAVES = (((0.4, 1.2), 0.0007), ((7.0, 11.0), 0.0003))
TREMOR_M = sum(size for _, size in _WAVES)
"""The most that a practised hand shakes along an axis."""


@dataclass(frozen=True)
class HandMove:
    duration_s: float
    pose_at: Callable[[float], Pose]
    """Gives the tool's pose at a share of the duration."""


class ScriptedHand:
    def __init__(self, rng: np.random.Generator, top_speed: float = math.inf) -> None:
        """No move's mean speed is over `top_speed`, in metres a second."""
        self._rng, self._top_speed = rng, top_speed
        self._pace = rng.uniform(*_PACE)
        self._waves = [(math.tau * rng.uniform(*band, 3), size) for band, size in _WAVES]

    def tremor(self, t: float) -> Array:
        return np.asarray(sum(size * np.sin(rates * t) for rates, size in self._waves))

    def time_for(self, seconds: float) -> float:
        return seconds / (self._pace * self._rng.uniform(0.9, 1.1))

    def aim(self, goal: Pose) -> Pose:
        miss = self._rng.normal(0, _AIM_SD_M, 3) * (1, 1, 0.5)
        return make_pose(goal[:3, 3] + miss, goal[:3, :3])

    def reach(self, start: Pose, goal: Pose, speed: float, straight: bool = False) -> HandMove:
        """Plan a move from one pose to another, at a mean speed in metres a second."""
        shift, turn = difference(start, goal)
        distance, angle = float(np.linalg.norm(shift)), float(np.linalg.norm(turn))
        bow = np.zeros(3) if straight else self._rng.normal(0, _ARC_SD * distance, 3)
        # A hand arcs over what lies between, and does not sag into it.
        bow[2] = abs(bow[2])

        def path(done: float) -> Pose:
            return moved(start, done * shift + 4 * done * (1 - done) * bow, done * turn)

        return self.trace(path, distance, angle, speed)

    def trace(
        self, path: Callable[[float], Pose], length_m: float, angle: float, speed: float
    ) -> HandMove:
        """Plan a move along a path, which gives the pose at each share of its length."""
        speed = min(speed, self._top_speed)
        duration_s = self.time_for(0.2 + max(length_m / speed, angle / _TURN_RAD_A_SECOND))
        return HandMove(duration_s, lambda share: path(ease(share)))


def ease(share: float) -> float:
    return share * share * (3 - 2 * share)
