"""How often each take is repeated, so that a trainer that draws rows evenly keeps to the shares."""

import math
from collections.abc import Sequence

import numpy as np

_TOLERANCE = 0.025
_GROWTHS = (1, 2, 3, 4)


def repeat_factors(rows: Sequence[float], shares: Sequence[float]) -> list[float]:
    """Give how many times over each dataset is used. The fullest for its share is used once."""
    wanted = [share / count for count, share in zip(rows, shares, strict=True)]
    return [each / min(wanted) for each in wanted]


def count_repeats(lengths: Sequence[Sequence[float]], shares: Sequence[float]) -> list[list[int]]:
    """Say how many episodes each take becomes. That is at least one.

    A few long takes cannot be repeated finely enough. All datasets are then used up to four times.

    Args:
        lengths: For each dataset, the rows of each of its takes.
        shares: Of each dataset. They add up to 1.
    """
    factors = repeat_factors([sum(each) for each in lengths], shares)

    def grown(growth: int) -> list[list[int]]:
        return [_spread(each, growth * f) for each, f in zip(lengths, factors, strict=True)]

    def error(counts: list[list[int]]) -> float:
        rows = np.array([np.dot(*pair) for pair in zip(lengths, counts, strict=True)])
        return max(float(abs(rows / rows.sum() - shares).max()), _TOLERANCE)

    return min(map(grown, _GROWTHS), key=error)


def _spread(lengths: Sequence[float], factor: float) -> list[int]:
    """Repeat takes `factor` times on average, with those that get one more evenly among them."""
    counts, owed = [], 0.0
    for length in lengths:
        owed += factor * length
        counts.append(min(max(round(owed / length), math.floor(factor)), math.ceil(factor)))
        owed -= counts[-1] * length
    return counts
