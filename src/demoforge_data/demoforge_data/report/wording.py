"""Figures as text."""

import math
import re

from demoforge_data.stats import DatasetStats
from demoforge_data.stats.moments import Spread

# Control codes, and those that turn the direction of the text after them.
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_MAX_TALLIED = 8


def visible(text: str) -> str:
    """Put text on one line, with what cannot be seen written as an escape."""
    return _UNSEEN.sub(lambda match: ascii(match[0])[1:-1], text)


def number(value: float | None, decimals: int = 0) -> str:
    """Format a number, or give a blank for one that is not known."""
    if value is None or not math.isfinite(value):
        return ""
    return f"{value:z,.{decimals}f}" if abs(value) < 1e12 else f"{value:.3e}"


def span(spread: Spread | None, decimals: int = 0) -> str:
    if not spread:
        return ""
    low, high = number(spread.min, decimals), number(spread.max, decimals)
    return low if low == high else f"{low} to {high}"


def median(spread: Spread | None, decimals: int = 0) -> str:
    return number(spread.median if spread else None, decimals)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{number(seconds / length, 1)} {unit}"
    return f"{number(seconds, 1)} s"


def size(count: int) -> str:
    for unit, length in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= length:
            return f"{count / length:,.1f} {unit}"
    return f"{count} B"


def tally(counts: dict[str, int]) -> str:
    """List the commonest values, each with its count of takes."""
    named = [f"{name} ({count:,})" for name, count in list(counts.items())[:_MAX_TALLIED]]
    more = len(counts) - len(named)
    return ", ".join(named) + (f" and {more:,} more" if more else "")


def scope(stats: DatasetStats) -> str:
    chosen = stats.scope
    if chosen.whole_dataset:
        return counted(chosen.takes_selected, "take")
    total, filters = counted(chosen.takes_in_dataset, "take"), "; ".join(chosen.filters)
    return f"a selection, {chosen.takes_selected:,} of {total} ({filters})"
