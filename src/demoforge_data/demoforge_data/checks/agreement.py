"""Compares a signal with another that should equal it, and says why they differ."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.limits import usual_step_s
from demoforge_core.streams.series import interpolate
from demoforge_data.checks.causes import (
    CONVENTIONS,
    Cause,
    Repair,
    convention_repairs,
    fitted_repairs,
)
from demoforge_data.take.lag import best_lag

MAX_SHIFT_S = 4.0
# Within this, two streams are simultaneous, and no shift between them is sought.
_JITTER_S = 0.02
# A repair is tried on this many of the wrong rows, and as many of all the rows.
_TRIED_ROWS = 48
_FROZEN_SHARE = 0.9
_SCALINGS = (Cause.DEGREES, Cause.MILLIMETRES, Cause.SCALE)


@dataclass(frozen=True)
class Signal:
    """Finite values at times that do not decrease."""

    t: Array
    values: Array
    names: Sequence[str] = ()

    def later(self, seconds: float) -> Self:
        return replace(self, t=self.t + seconds)

    def rows(self, index: NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        return replace(self, t=self.t[index], values=self.values[index])

    def at(self, times: Array) -> Array:
        if np.array_equal(times, self.t):
            return self.values
        return interpolate(times, self.t, self.values)


@dataclass(frozen=True)
class Mismatch:
    cause: Cause
    words: str
    time_s: float
    size: float
    """The greatest difference."""
    share: float
    """Of the rows, that differ."""


@dataclass(frozen=True)
class Comparison:
    """Either a mismatch, or agreement once the signal's lateness is taken out."""

    late_s: float = 0.0
    mismatch: Mismatch | None = None


Repairs = Callable[[NDArray[np.intp]], Iterable[Repair]]
"""Proposes repairs of some of a signal's rows."""


@dataclass(frozen=True)
class Reference:
    """What a signal should be: within `tolerance` of this one, at some time within `slack_s`."""

    signal: Signal
    tolerance: float | Array
    slack_s: float
    allows_contact: bool = False
    """Whether a cause need only explain the columns that differ most."""

    def compare(self, found: Signal, repairs: Repairs = lambda _: ()) -> Comparison:
        if not replace(self, slack_s=_JITTER_S).excess(found).any():
            return Comparison()
        expected, mismatch = self.signal, self.mismatch(found, repairs)
        if mismatch and mismatch.cause in CONVENTIONS:
            return Comparison(0.0, mismatch)
        lag = best_lag(expected.t, expected.values, found.t, found.values, MAX_SHIFT_S)
        if lag.is_convincing and not self.excess(found.later(-lag.seconds)).any():
            return Comparison(lag.seconds)
        return Comparison(0.0, mismatch)

    def excess(self, found: Signal) -> Array:
        """Measure how far each value lies from what it may be. It is 0 where that is not known."""
        t, values = self.signal.t, self.signal.values
        excess = np.zeros_like(found.values)
        is_off = (np.abs(found.values - self.signal.at(found.t)) > self.tolerance).any(axis=1)
        rows = np.flatnonzero(is_off & (found.t >= t[0]) & (found.t <= t[-1]))
        if not len(rows) or len(t) < 2:
            return excess
        following = np.searchsorted(t, found.t[rows]).clip(1)
        longest_s = max(3 * usual_step_s(np.diff(t)), self.slack_s)
        rows = rows[t[following] - t[following - 1] <= longest_s]
        starts = np.searchsorted(t, found.t[rows] - self.slack_s, "right") - 1
        ends = np.searchsorted(t, found.t[rows] + self.slack_s) + 1
        windows = np.column_stack([starts, ends]).clip(0, len(t)).ravel()
        padded = np.vstack([values, values[-1]])
        low, high = (edge.reduceat(padded, windows)[::2] for edge in (np.minimum, np.maximum))
        beyond = np.maximum(low - found.values[rows], found.values[rows] - high)
        excess[rows] = np.where(beyond > self.tolerance, beyond, 0)
        return excess

    def mismatch(self, found: Signal, repairs: Repairs = lambda _: ()) -> Mismatch | None:
        """Find where a signal differs, and the likely cause. `repairs` are tried first."""
        excess = self.excess(found)
        if not len(rows := np.flatnonzero(excess.any(axis=1))):
            return None
        explanations = self._explanations(found, excess, repairs)
        cause, words = next(explanations, (Cause.UNKNOWN, ""))
        share = len(rows) / len(found.t)
        return Mismatch(cause, words, float(found.t[rows[0]]), float(excess.max()), share)

    def _explanations(
        self, found: Signal, excess: Array, repairs: Repairs
    ) -> Iterator[tuple[Cause, str]]:
        totals = excess.sum(axis=0)
        most, every = (np.flatnonzero(totals > least).tolist() for least in (totals.max() / 5, 0))
        for columns in (every, most) if self.allows_contact and most != every else (every,):
            rows = np.flatnonzero(excess[:, columns].any(axis=1))
            wrong, seconds = found.values[:, columns], found.t[rows[-1]] - found.t[rows[0]]
            subject = found.names[columns[0]] if len(columns) == 1 and len(totals) > 1 else "it"
            if not wrong[rows].any():
                yield Cause.ZERO, f"{subject} is all zero for {seconds:.2f} s"
            # A joint that rests with the wrong sign is not frozen, so conventions come first.
            for repair in self._successful(found, rows, columns, repairs):
                yield repair.cause, repair.words
            before, after = np.maximum(rows - 1, 0), np.minimum(rows + 1, len(wrong) - 1)
            step = np.abs(wrong[rows[0]] - wrong[before[0]])
            expected = self.signal.at(found.t[[before[0], rows[0]]])[:, columns]
            if (step - np.ptp(expected, axis=0) > 3 * np.max(self.tolerance)).any():
                yield Cause.JUMP, f"{subject} jumps by {step.max():.3g}"
            is_still = ((wrong[rows] == wrong[before]) & (wrong[rows] == wrong[after])).all(axis=1)
            if len(rows) > 2 and is_still.sum() >= _FROZEN_SHARE * (len(rows) - 2):
                yield Cause.FROZEN, f"{subject} is frozen for {seconds:.2f} s"

    def _successful(
        self, found: Signal, rows: NDArray[np.intp], columns: list[int], repairs: Repairs
    ) -> Iterator[Repair]:
        """Yield the repairs that remove most of the error in these columns, not just at `rows`."""
        evenly = _spread(np.arange(len(found.t)))
        tried = np.r_[evenly, _spread(rows)]
        some = found.rows(tried)
        expected = self.signal.at(some.t)

        def succeeds(repair: Repair, judged: list[int] | slice) -> bool:
            # Only a wrap is mended in some rows alone.
            where = slice(None if repair.cause is Cause.WRAP else len(evenly))
            before, after = (
                np.abs(v - expected)[where, judged] for v in (some.values, repair.values)
            )
            if not after.mean() < before.mean() / 4:
                return False
            left = self.excess(replace(some, values=repair.values))[:, judged]
            return bool(left.any(axis=1).mean() <= 0.1)

        yield from (repair for repair in repairs(tried) if succeeds(repair, slice(None)))
        given = some.values, expected, columns, found.names
        # Any value looks like a multiple of one that is about zero.
        has_a_scale = np.abs(expected[:, columns]).max() > 4 * np.min(self.tolerance)
        # An offset that begins later is a jump.
        fitted = fitted_repairs(*given) if found.t[rows[0]] - found.t[0] <= self.slack_s else ()
        for repair in chain(convention_repairs(*given), fitted):
            if (has_a_scale or repair.cause not in _SCALINGS) and succeeds(repair, columns):
                yield repair
        backwards = Repair(Cause.BACKWARDS, "its rows run backwards", found.values[::-1][tried])
        # One rise and fall is the same backwards as shifted.
        if (
            len(found.names) > 1
            and len(rows) > len(found.t) / 4
            and succeeds(backwards, slice(None))
        ):
            yield backwards


def _spread(rows: NDArray[np.intp]) -> NDArray[np.intp]:
    return rows[:: len(rows) // _TRIED_ROWS + 1]
