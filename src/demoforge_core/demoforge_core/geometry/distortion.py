"""Lens distortion, in the three models that ROS and OpenCV share."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array

PLUMB_BOB, RATIONAL, EQUIDISTANT = "plumb_bob", "rational_polynomial", "equidistant"
COEFFICIENT_COUNTS = {PLUMB_BOB: 5, RATIONAL: 8, EQUIDISTANT: 4}

_NEWTON_STEPS = 30
_SMALL = 1e-6


class Distortion(NamedTuple):
    """It moves points at a depth of 1, which have their x and y in the last axis."""

    model: str
    coefficients: tuple[float, ...]

    @classmethod
    def of(cls, eight: Sequence[float], is_fisheye: bool) -> Self | None:
        """Find the simplest model for coefficients that are padded with zeros, if any is needed."""
        if not (is_fisheye or any(eight)):
            return None
        model = EQUIDISTANT if is_fisheye else RATIONAL if any(eight[5:]) else PLUMB_BOB
        return cls(model, tuple(eight[: COEFFICIENT_COUNTS[model]]))

    def apply(self, points: Array) -> Array:
        x, y = points[..., 0], points[..., 1]
        r2 = x * x + y * y
        if self.model == EQUIDISTANT:
            radius = np.maximum(np.sqrt(r2), 1e-12)
            angle = np.arctan(radius)
            bent = angle * np.polyval([*self.coefficients[::-1], 1], angle**2)
            return np.asarray(points * (bent / radius)[..., None])
        k1, k2, p1, p2, k3, k4, k5, k6 = (*self.coefficients, 0, 0, 0)[:8]
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        return np.stack(
            [
                x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
                y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y),
            ],
            axis=-1,
        )

    def undo(self, distorted: Array) -> Array:
        """Find the points that `apply` takes to those, by Newton's method.

        A calibration often folds back short of the image's corners, where its pattern was never
        seen. Beyond the fold there is no answer, and this gives a point near the fold.
        """
        points, damping = distorted / 2, np.ones((*distorted.shape[:-1], 1))
        miss, step, _ = self._newton_step(points, distorted)
        for _ in range(_NEWTON_STEPS):
            if miss.max() < _SMALL:
                break
            tried = points + damping * step
            new_miss, new_step, is_unfolded = self._newton_step(tried, distorted)
            is_better = is_unfolded & (new_miss < miss)
            points, step = np.where(is_better, tried, points), np.where(is_better, new_step, step)
            miss, damping = np.where(is_better, new_miss, miss), np.where(is_better, 1, damping / 4)
        return points

    def _newton_step(self, points: Array, goals: Array) -> tuple[Array, Array, NDArray[np.bool_]]:
        """Give each point's distance from its goal, its step, and whether it is before a fold."""
        moved = self.apply(points)
        (a, c), (b, d) = (
            np.moveaxis(self.apply(points + nudge) - moved, -1, 0) / _SMALL
            for nudge in _SMALL * np.eye(2)
        )
        (x, y), determinant = np.moveaxis(goals - moved, -1, 0), a * d - b * c
        step = np.stack([d * x - b * y, a * y - c * x], axis=-1)
        step /= np.maximum(determinant, _SMALL)[..., None]
        return np.hypot(x, y)[..., None], step, ((determinant > 0) & (a > 0))[..., None]
