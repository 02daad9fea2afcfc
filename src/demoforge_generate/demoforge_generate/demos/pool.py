"""The annotated demonstrations that new ones are made from."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from demoforge_core.errors import DemoforgeError
from demoforge_core.task.subtasks import Subtask
from demoforge_data.take.meta import Span
from demoforge_generate.demos.demonstration import Demonstration


@dataclass(frozen=True)
class AnnotatedDemo:
    """A demonstration in the pool, with the rows of its subtasks."""

    demo: Demonstration
    bounds: Mapping[str, Sequence[tuple[int, int]]]
    """By arm, each subtask's first row, and the row after its last."""
    skills: dict[Hashable, Any] = field(default_factory=dict, compare=False, repr=False)
    """Those that have been cut from it and cleaned, so that each is only once."""

    def rows(
        self, arm: str, number: int, offsets: Sequence[int], skill_offset: int = 0
    ) -> tuple[int, int]:
        """Give a subtask's rows. `offsets` moves the first one's start, then each one's end."""
        start, end = self.bounds[arm][number]
        # After a missed grasp, or at a start signal, a subtask begins later than the last one ends.
        joined = number == 0 or start == self.bounds[arm][number - 1][1]
        if joined:
            start += offsets[number]
        return start + skill_offset, end + offsets[number + 1]


class SourcePool:
    """The demonstrations that an algorithm makes new takes from."""

    def __init__(
        self, subtasks: Mapping[str, Sequence[Subtask]], uses_start_signals: bool = False
    ) -> None:
        self.subtasks, self.uses_start_signals = subtasks, uses_start_signals
        self._sources: list[AnnotatedDemo] = []

    def __len__(self) -> int:
        return len(self._sources)

    def __iter__(self) -> Iterator[AnnotatedDemo]:
        return iter(self._sources[:])

    def copy(self, without: Collection[str] = ()) -> "SourcePool":
        pool = SourcePool(self.subtasks, self.uses_start_signals)
        pool._sources = [each for each in self._sources if each.demo.name not in without]
        return pool

    def add(self, demo: Demonstration, spans: Mapping[str, Sequence[Span]] | None = None) -> None:
        """Add a demonstration, divided by `spans` or else by its own subtasks.

        Raises:
            DemoforgeError: If the worst offsets would leave it with an empty subtask, or with
                skills that overlap.
        """
        spans = demo.subtasks if spans is None else spans
        bounds = {arm: self._bounds(demo, arm, spans.get(arm, ())) for arm in self.subtasks}
        source = AnnotatedDemo(demo, bounds)
        for arm in self.subtasks:
            self._check_offsets(source, arm)
        self._sources.append(source)

    def skill_offset_range(self, subtask: Subtask) -> tuple[int, int]:
        return subtask.algo_params.subtask_start_offset_range if self.uses_start_signals else (0, 0)

    def _check_offsets(self, source: AnnotatedDemo, arm: str) -> None:
        lows, highs = zip(*offset_ranges(self.subtasks[arm]), strict=True)
        for number, subtask in enumerate(self.subtasks[arm]):
            low, high = self.skill_offset_range(subtask)
            earliest = source.rows(arm, number, lows, low)
            latest = source.rows(arm, number, highs, high)
            (start, end), steps = source.bounds[arm][number], len(source.demo)
            problem = ""
            if not (0 <= earliest[0] <= latest[0] < earliest[1] <= latest[1] <= steps):
                problem = (
                    f"start it from {earliest[0]} to {latest[0]} "
                    f"and end it from {earliest[1]} to {latest[1]}"
                )
            elif self.uses_start_signals and number:
                before = source.rows(arm, number - 1, highs)[1]
                if (soonest := source.rows(arm, number, highs, low)[0]) < before:
                    problem = f"start it at {soonest}, before the one before it ends at {before}"
            if problem:
                raise DemoforgeError(
                    f"subtasks.{arm}[{number}] has steps {start} to {end} of {steps}, but the "
                    f"offsets may {problem}. Narrow the offset ranges."
                )

    def _bounds(
        self, demo: Demonstration, arm: str, spans: Sequence[Span]
    ) -> list[tuple[int, int]]:
        wanted = [subtask.subtask_term_signal or "" for subtask in self.subtasks[arm]]
        if [span.signal for span in spans] != wanted:
            had = ", ".join(span.signal or "(last)" for span in spans) or "none"
            raise DemoforgeError(f"its subtasks for {arm} are {had}. Annotate it for this task.")
        bounds: list[tuple[int, int]] = []
        for number, span in enumerate(spans):
            if self.uses_start_signals and not span.start_signal:
                raise DemoforgeError(f"subtasks.{arm}[{number}] has no start. Annotate it again.")
            if number + 1 < len(spans) and not demo.t[0] < span.end_s < demo.t[-1]:
                raise DemoforgeError(f"{span.signal} at {span.end_s:.2f} s has been trimmed off.")
            with_way_there = span.start_signal and not self.uses_start_signals
            start = 0 if with_way_there else demo.row_at(span.start_s)
            bounds.append((max(start, bounds[-1][1] if bounds else 0), demo.row_at(span.end_s) + 1))
        start, end = bounds[-1]
        return [*bounds[:-1], (start, max(min(end, _at_rest(demo, arm)), start + 1))]


def offset_ranges(subtasks: Sequence[Subtask]) -> list[tuple[int, int]]:
    first = subtasks[0].first_subtask_start_offset_range
    return [first, *(subtask.subtask_term_offset_range for subtask in subtasks)]


def _at_rest(demo: Demonstration, arm: str) -> int:
    """Find the row from which the hand only waits for the take to be stopped."""
    busy = demo.rows_unlike(arm, -1)
    return int(busy[-1]) + 2 if len(busy) else len(demo)
