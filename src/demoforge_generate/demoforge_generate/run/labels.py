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
from demoforge_generate.demos.demonstration import Demonstration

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

    def place_at(self, row: int) -> Place:
        """Give the subtask that an arm worked on at a row, or the first if none had begun."""
        begun = [stretch for first, stretch in self._stretches if first <= row]
        if not begun:
            return Place(next(iter(self._subtasks)), 0)
        arm, part = next(iter(begun[-1].items()))
        return Place(arm, part.subtask)

    def put_on(self, take: Take, demos: Mapping[str, Demonstration]) -> Take:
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
        channels = {**take.channels, **self._passthrough(t, demos), **channels}
        return replace(
            take, meta=take.meta.model_copy(update={"subtasks": spans}), channels=channels
        )

    def _passthrough(self, t: Array, demos: Mapping[str, Demonstration]) -> dict[str, Channel]:
        """Repeat the sources' other channels, at the rows that the first moving arm repeats."""
        found: dict[str, Array] = {}
        ends = [*(row for row, _ in self._stretches[1:]), len(t)]
        for (row, stretch), end in zip(self._stretches, ends, strict=False):
            part = next(iter(stretch.values()))
            if part.source_rows is None or part.source not in demos:
                continue
            steps = np.arange(len(t) - row)
            if end < len(t):
                # The stretch may have been slowed.
                steps = steps * len(part.source_rows) // (end - row)
            rows = part.source_rows[steps.clip(max=len(part.source_rows) - 1)]
            for name, values in demos[part.source].passthrough.items():
                found.setdefault(name, np.tile(values[rows[0]], (len(t), 1)))[row:] = values[rows]
        return {
            name: Channel(t, values, tuple(f"{name}_{n}" for n in range(values.shape[1])))
            for name, values in found.items()
        }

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
