"""What is worth a look in a take, without making it invalid."""

from collections.abc import Iterator

import numpy as np

from demoforge_core.streams.documents import DAMAGED, LOST
from demoforge_data.checks.findings import CheckedTake, Issue
from demoforge_data.take.motion import whereabouts


def problems(subject: CheckedTake) -> Iterator[Issue]:
    """Those that the recorder noted. Only damage or a loss of data makes a take invalid."""
    for text in subject.take.meta.problems:
        yield Issue(text, warning=not text.startswith((DAMAGED, LOST)))


def idle_start(subject: CheckedTake) -> Iterator[Issue]:
    start_s, limits, firsts = subject.window[0], subject.limits, []
    for t, values in filter(None, map(whereabouts, subject.take.arms.values())):
        away = np.abs(values - values[0]).max(axis=1) > limits.min_motion
        firsts.append(float(t[away.argmax() if away.any() else -1]))
    if firsts and (idle_s := min(firsts) - start_s) > limits.max_idle_start_s:
        yield Issue(f"nothing moves for the first {idle_s:.1f} s", time_s=start_s, warning=True)
