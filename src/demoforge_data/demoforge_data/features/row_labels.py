"""What is known of each row of an episode: its subtask, its progress and who had control."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import Span

PROGRESS, INTERVENTION = "progress", "intervention"
"""Channels in which an imported take keeps its source's own labels."""

_OPERATOR, _POLICY = 1, 2
_ROUNDING_S = 1e-6


@dataclass(frozen=True)
class RowLabels:
    subtask: dict[str, list[str]]
    """By arm that has subtasks, each row's in words. It is empty for a row that is in none."""
    progress: dict[str, Array]
    """By the same arms, from 0 to 1 within the subtask."""
    task_progress: Array
    """From 0 to 1 over the episode, unless the source had its own."""
    driver: Array | None
    """In a live rollout: 0 for nobody, 1 for the operator and 2 for the policy."""
    intervention: NDArray[np.bool_] | None
    """Whether a person had taken over from a policy. None if the take does not say."""

    @classmethod
    def of(cls, take: Take, t: Array) -> Self:
        labelled = {arm: _subtasks(spans, t) for arm, spans in take.meta.subtasks.items() if spans}
        drivers = [
            arm.control.driver[arm.control.latest(t)]
            for arm in take.arms.values()
            if arm.control and arm.control.driver is not None
        ]
        driver, intervention = None, None
        if drivers:
            intervention = np.any(np.equal(drivers, _OPERATOR), axis=0)
            driver = np.where(intervention, _OPERATOR, np.max(drivers, axis=0))
        if (stated := _stated(take, INTERVENTION, t)) is not None:
            intervention = stated != 0
        progress = _stated(take, PROGRESS, t)
        return cls(
            {arm: texts for arm, (texts, _) in labelled.items()},
            {arm: shares for arm, (_, shares) in labelled.items()},
            _shares(t, t[0], t[-1]) if progress is None else progress,
            driver,
            intervention,
        )

    def overruled(self) -> NDArray[np.bool_] | None:
        """Mark the rows that a policy drove, if an operator had to take over from it."""
        if self.driver is None or not (self.driver == _OPERATOR).any():
            return None
        by_policy = np.asarray(self.driver == _POLICY)
        return by_policy if by_policy.any() else None


def _stated(take: Take, name: str, t: Array) -> Array | None:
    channel = take.channels.get(name)
    return channel.values[channel.latest(t), 0] if channel and len(channel.names) == 1 else None


def _subtasks(spans: tuple[Span, ...], t: Array) -> tuple[list[str], Array]:
    """Label rows. One on the boundary of two subtasks is the later one's."""
    texts, shares = np.full(len(t), "", dtype=object), np.zeros(len(t))
    for number, span in enumerate(spans, 1):
        rows = (t >= span.start_s - _ROUNDING_S) & (t <= span.end_s + _ROUNDING_S)
        texts[rows] = span.description or span.signal.replace("_", " ") or f"subtask {number}"
        shares[rows] = _shares(t[rows], span.start_s, span.end_s)
    return list(texts), shares


def _shares(t: Array, start_s: float, end_s: float) -> Array:
    return np.clip((t - start_s) / (end_s - start_s), 0, 1) if end_s > start_s else np.ones(len(t))
