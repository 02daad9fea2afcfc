"""Checks of the problems that the recorder noted, and of an idle start."""

from collections.abc import Iterator

import numpy as np

from demoforge_data.checks.findings import CheckedTake, Issue
from demoforge_data.take.problems import invalidates


def problems(checked: CheckedTake) -> Iterator[Issue]:
    """Report the problems that the recorder noted. Only damage or a loss is more than a warning."""
    for text in checked.take.meta.problems:
        yield Issue(text, warning=not invalidates(text))


def idle_start(checked: CheckedTake) -> Iterator[Issue]:
    start_s, limits, firsts = checked.window[0], checked.limits, []
    for t, values, least in checked.position_tracks():
        away = np.abs(values - values[0]).max(axis=1) > least
        firsts.append(float(t[away.argmax() if away.any() else -1]))
    if firsts and (idle_s := min(firsts) - start_s) > limits.max_idle_start_s:
        yield Issue(f"nothing moves for the first {idle_s:.1f} s", time_s=start_s, warning=True)
