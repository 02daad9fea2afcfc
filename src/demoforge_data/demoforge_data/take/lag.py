"""How far one signal trails another."""

import math
from dataclasses import dataclass

import numpy as np

from demoforge_core.geometry.poses import Array

_MAX_S = 1.5
# A shift counts only where it explains most of the difference between two signals.
_CONVINCING = 0.6
_STEPS_S = (0.05, 0.01, 0.001)
# The search looks at this many rows, or 20 a second if that is more. An arm has no finer detail.
_SEARCH_ROWS = 128
_SEARCH_HZ = 20
_SPEED_STEP_S = 0.004
# Over 40 ms, so that a jitter in the rows' times does not read as speed.
_SPEED_SPAN = 10
_MAX_SPEED_ROWS = 2**18


@dataclass(frozen=True)
class Lag:
    seconds: float
    residual: float
    """The root mean square difference, once the lag is taken out."""
    unshifted_residual: float

    @property
    def is_convincing(self) -> bool:
        return self.residual < _CONVINCING * self.unshifted_residual


def best_lag(
    t: Array, leading: Array, trailing_t: Array, trailing: Array, max_s: float = _MAX_S
) -> Lag:
    """Find the delay of `leading` that brings it nearest to `trailing`, to a millisecond.

    Rows that are not finite are left out. If none is left, the residuals are NaN.
    """
    (t, leading), (trailing_t, trailing) = (
        finite_rows(t, leading),
        finite_rows(trailing_t, trailing),
    )
    if not len(t) or not len(trailing_t):
        return Lag(0.0, math.nan, math.nan)
    columns = np.ascontiguousarray(leading.T)

    def residuals(shifts: Array, stride: int) -> Array:
        times = trailing_t[::stride] - shifts[:, None]
        squares = sum(
            np.square(np.interp(times, t, column) - wanted).mean(axis=1)
            for column, wanted in zip(columns, trailing[::stride].T, strict=True)
        )
        return np.asarray(np.sqrt(squares / len(columns)))

    searched = max(_SEARCH_ROWS, _SEARCH_HZ * float(trailing_t[-1] - trailing_t[0]))
    stride = max(int(len(trailing_t) / searched), 1)
    best, reach = 0.0, max_s
    for step in _STEPS_S:
        count = round(reach / step)
        # Nearest first, so that a signal at rest has no lag.
        shifts = best + step * np.array(sorted(range(-count, count + 1), key=abs))
        best, reach = float(shifts[residuals(shifts, stride).argmin()]), step
    return Lag(round(best, 3), *residuals(np.array([best, 0.0]), 1).tolist())


def speed_lag(t: Array, leading: Array, trailing_t: Array, trailing: Array) -> float | None:
    """Find the delay at which two motions' speeds correlate best, whatever their coordinates.

    None if either is at rest, or if they overlap too briefly to tell.
    """
    motions = finite_rows(t, leading), finite_rows(trailing_t, trailing)
    if not all(len(times) for times, _ in motions):
        return None
    start_s, end_s = max(m[0][0] for m in motions), min(m[0][-1] for m in motions)
    rows = int(min(max(end_s - start_s, 0) / _SPEED_STEP_S, _MAX_SPEED_ROWS))
    if rows < 4 * _SPEED_SPAN:
        return None
    grid = start_s + _SPEED_STEP_S * np.arange(rows)
    first, second = (_speed(grid, *motion) for motion in motions)
    if not (np.ptp(first) > 1e-6 and np.ptp(second) > 1e-6):
        return None
    reach = min(round(_MAX_S / _SPEED_STEP_S), len(first) // 2)
    scores = np.correlate(np.pad(second - second.mean(), reach), first - first.mean())
    return round((int(scores.argmax()) - reach) * _SPEED_STEP_S, 3)


def finite_rows(t: Array, values: Array) -> tuple[Array, Array]:
    if np.isfinite(values).all() and np.isfinite(t).all():
        return t, values
    kept = np.isfinite(t) & np.isfinite(values).all(axis=1)
    return t[kept], values[kept]


def _speed(grid: Array, t: Array, values: Array) -> Array:
    path = np.array([np.interp(grid, t, column) for column in values.T])
    return np.asarray(np.linalg.norm(path[:, _SPEED_SPAN:] - path[:, :-_SPEED_SPAN], axis=0))
