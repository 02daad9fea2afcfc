"""How often a group has a row."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_data.stats.moments import Spread

# Intervals are counted by value, to 10 microseconds, so their percentiles need no list of them.
_DECIMALS_MS = 2


@dataclass(frozen=True)
class Rate:
    takes: int
    rows: int
    mean_rate_hz: Spread | None
    median_dt_ms: float
    """Pooled over all takes, like the rest."""
    p5_dt_ms: float
    max_gap_ms: float
    inverse_median_dt_hz: float


def mean_rate(t: Array) -> float:
    t = t[np.isfinite(t)]
    return float((len(t) - 1) / (t[-1] - t[0])) if len(t) and t[-1] > t[0] else math.nan


class RatePool:
    def __init__(self) -> None:
        self._rows = 0
        self._rates: list[float] = []
        self._intervals_ms: Counter[float] = Counter()

    def add(self, t: Array) -> None:
        self._rows += len(t)
        self._rates.append(mean_rate(t))
        steps_ms = np.round(np.diff(t) * 1000, _DECIMALS_MS)
        values, counts = np.unique(steps_ms[np.isfinite(steps_ms)], return_counts=True)
        self._intervals_ms.update(dict(zip(values.tolist(), counts.tolist(), strict=True)))

    def result(self) -> Rate:
        median, fifth, longest = map(self._percentile, (50, 5, 100))
        inverse = 1000 / median if median > 0 else math.nan
        rates = Spread.of(self._rates)
        return Rate(len(self._rates), self._rows, rates, median, fifth, longest, inverse)

    def _percentile(self, percent: float) -> float:
        """Give a percentile of the intervals, linear between the two nearest ranks as in NumPy."""
        if not self._intervals_ms:
            return math.nan
        values, counts = np.array(sorted(self._intervals_ms.items())).T
        ends = np.cumsum(counts)
        rank = (ends[-1] - 1) * percent / 100
        low, high = values[np.searchsorted(ends, [math.floor(rank), math.ceil(rank)], "right")]
        return float(low + (high - low) * (rank % 1))
