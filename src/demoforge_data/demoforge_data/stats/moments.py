"""Summaries of many numbers. A figure that cannot be had is NaN, and null in JSON."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from demoforge_core.geometry.poses import Array


@dataclass(frozen=True)
class Spread:
    """The least, the median and the greatest of a figure across takes."""

    min: float
    median: float
    max: float

    @classmethod
    def of(cls, figures: Iterable[float | None]) -> Self | None:
        known = [figure for figure in figures if figure is not None and math.isfinite(figure)]
        return cls(min(known), float(np.median(known)), max(known)) if known else None


@dataclass(frozen=True)
class ValueRange:
    """The moments of a column's finite values. Ranges add up to that of the pooled rows."""

    min: float = math.nan
    max: float = math.nan
    mean: float = math.nan
    std: float = math.nan
    count: int = 0
    non_finite: int = 0

    @classmethod
    def of_each(cls, columns: Array) -> list[Self]:
        """Measure each row of `columns`."""
        length = columns.shape[1]
        if length and np.isfinite(columns).all():
            figures = (f(columns, axis=1).tolist() for f in (np.min, np.max, np.mean, np.std))
            return [cls(a, b, c, d, length) for a, b, c, d in zip(*figures, strict=True)]
        return [cls._of_damaged(column) for column in columns]

    @classmethod
    def _of_damaged(cls, column: Array) -> Self:
        finite = column[np.isfinite(column)]
        if not len(finite):
            return cls(non_finite=len(column))
        low, high, mean, std = (float(f(finite)) for f in (np.min, np.max, np.mean, np.std))
        return cls(low, high, mean, std, len(finite), len(column) - len(finite))

    @property
    def variance(self) -> float:
        return self.std * self.std

    def __add__(self, other: "ValueRange") -> "ValueRange":
        count, non_finite = self.count + other.count, self.non_finite + other.non_finite
        if not (self.count and other.count):
            only = self if self.count else other
            return ValueRange(only.min, only.max, only.mean, only.std, count, non_finite)
        # From the means' difference: sums of squares would lose the spread of Unix stamps.
        share, apart = other.count / count, other.mean - self.mean
        within = (1 - share) * self.variance + share * other.variance
        std = math.sqrt(within + share * (1 - share) * apart * apart)
        low, high = min(self.min, other.min), max(self.max, other.max)
        return ValueRange(low, high, self.mean + share * apart, std, count, non_finite)
