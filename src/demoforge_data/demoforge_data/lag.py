"""How far one signal trails another."""

from dataclasses import dataclass

import numpy as np

from demoforge_core.poses import Array

_MAX_S = 1.5
_STEPS_S = (0.05, 0.01, 0.001)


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

    best, reach = 0.0, _MAX_S
    for step in _STEPS_S:
        count = round(reach / step)
        # Nearest first, so that a signal at rest has no lag.
        shifts = best + step * np.array(sorted(range(-count, count + 1), key=abs))
        best, reach = float(min(shifts, key=residual)), step
    return Lag(round(best, 3), residual(best), residual(0.0))
