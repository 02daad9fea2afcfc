"""Which subtask each row of a generated take belongs to, and which source that came from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import Channel
from demoforge_core.task import TaskDescription
from demoforge_core.task.constraints import Place
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import Span
from demoforge_generate.algorithms.base import Stretch

_BETWEEN = -1


class SubtaskLabels:
    def __init__(self, task: TaskDescription, with_starts: bool) -> None:
        self._subtasks, self._with_starts = task.subtasks, with_starts
        self._stretches: list[tuple[int, Stretch]] = []
        self._sources: Mapping[str, dict[int, str]] = {arm: {} for arm in task.subtasks}

    def add(self, first_row: int, stretch: Stretch) -> None:
        self._stretches.append((first_row, stretch))
        for arm, part in stretch.items():
            self.add_source(arm, part.subtask, part.source)

    def add_source(self, arm: str, subtask: int, source: str) -> None:
        self._sources[arm][subtask] = source

    def sources(self) -> dict[str, tuple[str, ...]]:
        return {arm: tuple(used.values()) for arm, used in self._sources.items()}

    def first_source(self) -> str:
        return next((part.source for _, each in self._stretches for part in each.values()), "")

    def last_place(self) -> Place:
        """Give the subtask that an arm last worked on, or the first if none has begun."""
        if not self._stretches:
            return Place(next(iter(self._subtasks)), 0)
        arm, part = next(iter(self._stretches[-1][1].items()))
        return Place(arm, part.subtask)

    def put_on(self, take: Take) -> Take:
        """Add the labels to a take. The wait at its end belongs to the last stretch."""
        assert take.sim
        t, arms = take.sim.state.t, tuple(self._subtasks)
        numbers, transits = (
            np.full((len(arms), len(t)), float(_BETWEEN)),
            np.zeros((len(arms), len(t))),
        )
        for row, stretch in self._stretches:
            parts = [stretch.get(arm) for arm in arms]
            numbers[:, row:] = [[part.subtask if part else _BETWEEN] for part in parts]
            transits[:, row:] = [[bool(part and part.in_transit)] for part in parts]
        spanned = np.where(transits, _BETWEEN, numbers) if self._with_starts else numbers
        spans = {
            arm: self._spans(arm, [t[column == n] for n in range(len(self._subtasks[arm]))])
            for arm, column in zip(arms, spanned, strict=True)
        }
        channels = {"subtask": Channel(t, numbers.T, arms), "transit": Channel(t, transits.T, arms)}
        return replace(
            take, meta=take.meta.model_copy(update={"subtasks": spans}), channels=channels
        )

    def _spans(self, arm: str, times: Sequence[Array]) -> tuple[Span, ...]:
        return tuple(
            Span(
                signal=subtask.subtask_term_signal or "",
                start_signal=(subtask.subtask_start_signal or "") if self._with_starts else "",
                start_s=round(t[0], 6),
                end_s=round(t[-1], 6),
            )
            for subtask, t in zip(self._subtasks[arm], times, strict=True)
            if len(t)
        )
