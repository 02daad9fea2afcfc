"""How far one signal trails another."""

from dataclasses import dataclass

import numpy as np

from demoforge_core.poses import Array

_STEP_S = 0.01
_REACH = 150
"""In steps, either way."""
_MAX_SPAN_S = 3600


@dataclass(frozen=True)
class Lag:
    seconds: float
    residual: float
    """The root mean square difference, once the lag is taken out."""
    unshifted_residual: float


def best_lag(t: Array, leading: Array, trailing_t: Array, trailing: Array) -> Lag:
    """The delay of `leading` that brings it nearest to `trailing`, to a millisecond."""

    def residual(shift: float) -> float:
        delayed = [np.interp(trailing_t - shift, t, column) for column in leading.T]
        return float(np.sqrt(np.mean(np.square(trailing.T - delayed))))

    costs = _costs(t, leading, trailing_t, trailing)
    shifts = np.arange(_REACH, -_REACH - 1, -1)
    # The nearest of equals, so that a signal at rest has no lag.
    best = int(np.argmin(costs + 1e-12 * np.abs(shifts)))
    steps = float(shifts[best])
    if 0 < best < 2 * _REACH:
        before, at, after = costs[best - 1 : best + 2]
        if (curvature := before - 2 * at + after) > 1e-12:
            steps -= (before - after) / (2 * curvature)
    seconds = round(float(steps) * _STEP_S, 3) + 0.0
    return Lag(seconds, residual(seconds), residual(0.0))


def _costs(t: Array, leading: Array, trailing_t: Array, trailing: Array) -> Array:
    """The squared difference at every shift at once, less a constant. The longest delay is first."""
    count = (
        int(np.clip(np.nan_to_num(trailing_t[-1] - trailing_t[0]), 0, _MAX_SPAN_S) / _STEP_S) + 1
    )
    wide = trailing_t[0] + _STEP_S * np.arange(-_REACH, count + _REACH)
    power, products = np.zeros(len(wide)), np.zeros(2 * _REACH + 1)
    for first, second in zip(leading.T, trailing.T, strict=True):
        ahead = np.interp(wide, t, first) - second[0]
        behind = np.interp(wide[_REACH:-_REACH], trailing_t, second) - second[0]
        power += ahead**2
        products += np.correlate(ahead, behind)
    total = np.concatenate([[0], np.cumsum(power)])
    return np.asarray(total[count:] - total[:-count] - 2 * products)
