"""Finds where a demonstration's subtasks end, and where their skills start."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array, invert
from demoforge_core.streams.action import RATE_HZ
from demoforge_core.streams.series import true_runs
from demoforge_core.task import TaskDescription
from demoforge_core.task.conditions import Condition, Joint, Touching, World, nested, remember
from demoforge_core.task.objects import owner_of
from demoforge_core.task.subtasks import Subtask
from demoforge_data.take.annotations import Spans
from demoforge_data.take.meta import Span
from demoforge_data.take.motion import closing_rows
from demoforge_generate.demos.demonstration import Demonstration

# A signal that is off, or on, for less than this has only flickered.
_STEADY_ROWS = round(0.2 * RATE_HZ)
_OPEN = 0.3


class SignalHistory:
    """The task's signals over one demonstration."""

    def __init__(self, task: TaskDescription, demo: Demonstration) -> None:
        self._task = task.filled(demo.variables) if task.variables and demo.variables else task
        self._demo = demo

    def known(self, name: str) -> bool:
        return name in self._demo.signals or name in self._task.signals or name in self._demo.found

    def onsets(self, name: str) -> list[int]:
        """Find the rows at which a signal comes on to stay."""
        return [start for start, _ in self.runs(name)]

    def runs(self, name: str) -> list[list[int]]:
        """Find each onset, with the row at which it is off again. Raises for an unknown name."""
        if name in self._demo.signals:
            return _steady_runs(self._demo.signals[name] > 0.5)
        if name in self._task.signals:
            return _steady_runs(self._shortfalls(name).max(axis=1) < 0)
        if name in self._demo.found:
            return [[self._demo.found[name], len(self._demo)]]
        found = ", ".join(list(self._demo.found)[1::2])
        raise DemoforgeError(
            f"the task has no signal {name!r}. Add it to `signals`, or give its time by hand."
            + (f" Found in the take: {found}." if found else "")
        )

    def nearest_miss(self, name: str) -> str:
        if name in self._demo.signals:
            return "It came with the take, and is never on for long."
        shortfalls, conditions = np.maximum(self._shortfalls(name), 0), self._task.signals[name]
        row = np.lexsort((shortfalls.sum(axis=1), (shortfalls > 0).sum(axis=1)))[0]
        unmet = [
            f"{condition.test} was {shortfall:.3f} {condition.unit} short"
            if condition.unit
            else f"{condition.label} did not hold"
            for condition, shortfall in zip(conditions, shortfalls[row], strict=True)
            if shortfall
        ]
        what = " and ".join(unmet) or "it held for only an instant"
        return f"It came nearest at {self._demo.t[row]:.2f} s, where {what}."

    @cached_property
    def _worlds(self) -> list[World]:
        arms = self._task.robot.arms
        worlds: list[World] = []
        conditions = [each for rule in self._task.signals.values() for each in rule]
        for world in self._demo.worlds({n: invert(arm.grasp_pose()) for n, arm in arms.items()}):
            history = worlds[-1].history if worlds else world.history
            worlds.append(remember(conditions, replace(world, history=history)))
        return worlds

    def _shortfalls(self, name: str) -> Array:
        for each in nested(self._task.signals[name]):
            self._require_recorded(name, each)
        return np.array([[c.shortfall(w) for c in self._task.signals[name]] for w in self._worlds])

    def _require_recorded(self, name: str, condition: Condition) -> None:
        if isinstance(condition, Touching):
            is_recorded = (condition.object, condition.other) in self._demo.contacts
        elif isinstance(condition, Joint):
            is_recorded = f"{owner_of(condition.object)}/{condition.joint}" in self._demo.joints
        else:
            return
        if not is_recorded:
            raise DemoforgeError(
                f"the signal {name} tests {condition.label}, which the take does not show. "
                "Use another condition, or give its time by hand."
            )


def find_spans(task: TaskDescription, demo: Demonstration) -> Spans:
    signals = SignalHistory(task, demo)
    ends = {arm: _ends(signals, subtasks, demo) for arm, subtasks in task.subtasks.items()}
    return {arm: _spans(demo, arm, task.subtasks[arm], rows) for arm, rows in ends.items()}


def spans_at(
    task: TaskDescription, demo: Demonstration, times: Mapping[str, Sequence[float]]
) -> Spans:
    """Make spans from the time at which each subtask but the last ends, by arm."""
    spans = {}
    for arm, subtasks in task.subtasks.items():
        given = times.get(arm, ())
        if len(given) != len(subtasks) - 1:
            names = ", ".join(str(subtask.subtask_term_signal) for subtask in subtasks[:-1])
            raise DemoforgeError(f"{arm} needs a time for each of: {names}. It got {len(given)}.")
        if not (np.diff([demo.t[0], *given, demo.t[-1]]) > 1 / RATE_HZ).all():
            raise DemoforgeError(
                f"the times must rise, from after {demo.t[0]:.2f} s to before {demo.t[-1]:.2f} s. "
                f"Those given by hand for {arm} are {', '.join(f'{t:g}' for t in given)}."
            )
        spans[arm] = _spans(demo, arm, subtasks, [demo.row_at(time_s) for time_s in given])
    return spans


def with_starts(
    task: TaskDescription, demo: Demonstration, spans: Spans, times: Mapping[str, Sequence[float]]
) -> Spans:
    """Start each span where its skill does: at the time given, as it did, or at its signal."""
    signals, started = SignalHistory(task, demo), {}
    for arm, subtasks in task.subtasks.items():
        names, each = [str(subtask.subtask_start_signal) for subtask in subtasks], spans[arm]
        if arm in times:
            starts_s = _given_starts(arm, names, times[arm], each, demo.t[0])
        else:
            starts_s = [
                span.start_s if span.start_signal else _start_s(signals, name, demo, arm, span)
                for name, span in zip(names, each, strict=True)
            ]
        started[arm] = tuple(
            span.model_copy(update={"start_signal": name, "start_s": round(start_s, 6)})
            for span, name, start_s in zip(each, names, starts_s, strict=True)
        )
    return started


def _given_starts(
    arm: str, names: Sequence[str], times: Sequence[float], spans: Sequence[Span], first_s: float
) -> Sequence[float]:
    if len(times) != len(names):
        raise DemoforgeError(
            f"{arm} needs a start for each of: {', '.join(names)}. It got {len(times)}."
        )
    ends_s = [first_s, *(span.end_s for span in spans)]
    for name, time_s, (after_s, before_s) in zip(names, times, pairwise(ends_s), strict=True):
        if not after_s <= time_s < before_s:
            raise DemoforgeError(
                f"{name}, given by hand at {time_s:g} s, is not within its subtask, "
                f"from {after_s:.2f} to {before_s:.2f} s."
            )
    return times


def _start_s(signals: SignalHistory, name: str, demo: Demonstration, arm: str, span: Span) -> float:
    """Find the last onset before the gripper acts. Afterwards, the hand may pass by again."""
    first, last = demo.row_at(span.start_s), demo.row_at(span.end_s)
    if not (runs := signals.runs(name)):
        raise DemoforgeError(f"the start signal {name} never fires. {signals.nearest_miss(name)}")
    if not (onsets := [max(start, first) for start, end in runs if start < last and end > first]):
        raise DemoforgeError(
            f"the start signal {name} is not on during its subtask, from {span.start_s:.2f} to "
            f"{span.end_s:.2f} s. It first fires at {demo.t[runs[0][0]]:.2f} s."
        )
    acting = demo.acting_row(arm, onsets[0], last) or last
    return float(demo.t[max(row for row in onsets if row < acting)])


def _ends(signals: SignalHistory, subtasks: Sequence[Subtask], demo: Demonstration) -> list[int]:
    """Find each signal's last onset before the next's, since what was dropped was done again."""
    ends, following = [len(demo) - 1], "the take's end"
    for name in reversed([str(subtask.subtask_term_signal) for subtask in subtasks[:-1]]):
        if not (onsets := signals.onsets(name)):
            raise DemoforgeError(f"the signal {name} never fires. {signals.nearest_miss(name)}")
        if not (earlier := [row for row in onsets if row < ends[0]]):
            raise DemoforgeError(
                f"the subtasks are out of order: {name} first fires at {demo.t[onsets[0]]:.2f} s, "
                f"which is not before {following} at {demo.t[ends[0]]:.2f} s."
            )
        if earlier[-1] == 0:
            raise DemoforgeError(f"the signal {name} is on from the start, so it ends nothing.")
        ends, following = [earlier[-1], *ends], name
    return ends[:-1]


def _spans(
    demo: Demonstration, arm: str, subtasks: Sequence[Subtask], ends: Sequence[int]
) -> tuple[Span, ...]:
    last = demo.found.get(subtasks[-1].subtask_term_signal or "", -1)
    ends = [*ends, last if last > max(ends, default=0) else len(demo) - 1]
    rows = zip(subtasks, [0, *ends[:-1]], ends, strict=True)
    return tuple(
        Span(
            signal=subtask.subtask_term_signal or "",
            start_s=round(demo.t[_first_row(demo, arm, subtask, start, end)], 6),
            end_s=round(demo.t[end], 6),
        )
        for subtask, start, end in rows
    )


def _first_row(demo: Demonstration, arm: str, subtask: Subtask, start: int, end: int) -> int:
    found = demo.found.get(subtask.subtask_start_signal or "", -1)
    return found if start <= found < end else _after_misses(demo, arm, subtask, start, end)


def _after_misses(demo: Demonstration, arm: str, subtask: Subtask, start: int, end: int) -> int:
    """Skip a missed grasp: start where the hand drew back furthest for its last try."""
    command = demo.grippers[arm][start : end + 1, 0]
    closings = closing_rows(command)
    if len(closings) < 2 or command[-1] <= _OPEN or not subtask.object_ref:
        return start
    between = np.arange(closings[-2], closings[-1])
    rows = start + between[command[between] <= command[between].min() + 0.05]
    hand = demo.eef_poses[arm][:, :3, 3]
    return int(rows[np.linalg.norm(hand[rows] - hand[start + closings[-1]], axis=1).argmax()])


def _steady_runs(on: NDArray[np.bool_]) -> list[list[int]]:
    runs: list[list[int]] = []
    for start, end in true_runs(on):
        if runs and start - runs[-1][1] < _STEADY_ROWS:
            runs[-1][1] = end
        else:
            runs.append([start, end])
    steady = [[start, end] for start, end in runs if end - start >= _STEADY_ROWS]
    # The take's end may have cut a signal short, but a last flicker must not hide a steady onset.
    return steady or [[start, end] for start, end in runs if end == len(on)]
