"""What people say about a take afterwards. The recorded data never changes."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pydantic import FiniteFloat

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import Verdict
from demoforge_data.files.durable import write_whole
from demoforge_data.take.meta import FORMAT_VERSION, Record, Span, TakeMeta, parse_versioned
from demoforge_data.take.vectors import StoredTake
from demoforge_data.take.vectors.layout import CHANNELS, STAMP, TIME

_RELABELLED = {"verdict", "operator", "instruction", "notes", "subtasks"}
_ROUNDING_S = 1e-9

Spans = dict[str, tuple[Span, ...]]
"""The subtasks of a take, by arm."""


class Marks(Record):
    """Labels, trims and shifts of one take.

    None leaves what was recorded. Times are seconds on the take's own clock.
    """

    verdict: Verdict | None = None
    operator: str | None = None
    instruction: str | None = None
    notes: str | None = None
    start_s: FiniteFloat | None = None
    end_s: FiniteFloat | None = None
    shifts_s: dict[str, FiniteFloat] = {}
    """What to add to the times of a group."""
    subtasks: Spans | None = None
    subtasks_by_hand: bool = False
    """Whether their ends were given, and not found."""
    starts_by_hand: bool = False
    change: int = 0
    """Numbers the `dataset mark` that left these marks."""

    def window(self, duration_s: float) -> tuple[float, float]:
        """Give the part of a take that is within the trim, and that every shifted group covers."""
        shifts = [0.0, *self.shifts_s.values()]
        end_s = math.inf if self.end_s is None else self.end_s
        return max(self.start_s or 0, max(shifts)), min(end_s, duration_s + min(shifts))

    def retimes(self) -> bool:
        """Tell whether there is a trim or a shift."""
        return self.start_s is not None or self.end_s is not None or bool(self.shifts_s)

    def describe(self, recorded: TakeMeta, read: Callable[[], StoredTake]) -> TakeMeta:
        """Give a take's meta as these marks leave it.

        Args:
            read: Reads the whole take. It is called only to judge a new last row.
        """
        start_s, end_s = self.window(recorded.duration_s)
        changes = {key: label for key in _RELABELLED if (label := getattr(self, key)) is not None}
        changes["duration_s"] = max(end_s - start_s, 0)
        if self.retimes():
            changes["subtasks"] = _clipped(self.saved_subtasks(recorded), start_s, end_s)
        # No rule can see a real take's objects, so it keeps what was said of it.
        if recorded.simulated and end_s < recorded.duration_s - _ROUNDING_S:
            # Only here, since loading the task's models would slow every command's start.
            from demoforge_data.take.success import success_at

            changes["task_success_at_stop"] = success_at(read().take(), end_s)
        return recorded.model_copy(update=changes)

    def saved_subtasks(self, recorded: TakeMeta) -> Spans:
        """Give the subtasks of the whole take, whatever the trim."""
        return recorded.subtasks if self.subtasks is None else self.subtasks

    def apply(self, stored: StoredTake) -> StoredTake:
        """Relabel, shift and trim a take. Its rows keep their times, so it may not begin at 0."""
        meta = self.describe(stored.meta, lambda: stored)
        if not self.retimes():
            return replace(stored, meta=meta)
        start_s, end_s = self.window(stored.meta.duration_s)
        tables, arrays = {}, meta.source_record.arrays if meta.source_record else {}
        # A row that follows its step's action stays with that step.
        leads_s = {CHANNELS + name: array.lead_s for name, array in arrays.items()}
        for name, columns in stored.even().tables.items():
            if name in self.shifts_s:
                columns = columns | {TIME: columns[TIME] + self.shifts_s[name]}
                # Nothing says whether the stamps were as late as the rows.
                columns.pop(STAMP, None)
            t = columns[TIME]
            kept = (t >= start_s - _ROUNDING_S) & (t <= end_s + leads_s.get(name, 0) + _ROUNDING_S)
            tables[name] = {column: values[kept] for column, values in columns.items()}
        if start_s:
            stored = replace(stored, initial_integration=None, initial_servo=None)
        return replace(stored, meta=meta, tables=tables)


class Annotation(Marks):
    """`annotations/<take>.json`: the marks in force, and those that an undo would bring back."""

    format_version: int = FORMAT_VERSION
    earlier: tuple[Marks, ...] = ()

    @classmethod
    def read(cls, path: Path) -> "Annotation":
        try:
            return parse_versioned(cls, path.read_bytes(), str(path))
        except FileNotFoundError:
            return cls()
        except OSError as error:
            raise DemoforgeError(f"{path}: {error.strerror}.") from None

    def write(self, path: Path) -> None:
        write_whole(path, self.model_dump_json(indent=2, exclude_none=True).encode() + b"\n")

    def marks(self) -> Marks:
        return Marks.model_validate(dict(self))

    def followed_by(self, marks: Marks) -> "Annotation":
        return Annotation(**dict(marks), earlier=(*self.earlier, self.marks()))

    def undone(self) -> "Annotation":
        *earlier, last = self.earlier or (Marks(),)
        return Annotation(**dict(last), earlier=tuple(earlier))


def _clipped(subtasks: Spans, start_s: float, end_s: float) -> Spans:
    """Fit subtasks to a trim. If it cuts one off whole, they no longer divide the take."""
    spans = [span for each in subtasks.values() for span in each]
    if any(span.end_s <= start_s or span.start_s >= end_s for span in spans):
        return {}

    def clip(span: Span) -> Span:
        ends = {"start_s": max(span.start_s, start_s), "end_s": min(span.end_s, end_s)}
        return span.model_copy(update=ends)

    return {arm: tuple(map(clip, each)) for arm, each in subtasks.items()}
