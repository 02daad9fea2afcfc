"""Chooses the takes that a command uses: for export, generation, rendering and training."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.streams.documents import Verdict, take_index
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.dataset.metadata import TakeSummary
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.session import refuse_bare_session
from demoforge_data.measures.dataset import measure_takes
from demoforge_data.measures.definitions import MEASURES
from demoforge_data.measures.limits import MeasureLimit, parse_limits
from demoforge_data.take.meta import TakeMeta
from demoforge_data.take.vectors import StoredTake

_MAX_NAMED = 6


@dataclass(frozen=True)
class Selection:
    """The filters that a user gives. A take must pass all. Text is matched whole."""

    takes: tuple[str, ...] = ()
    """Names, numbers, or ranges of numbers such as 3-7."""
    operators: tuple[str, ...] = ()
    instructions: tuple[str, ...] = ()
    since: date | None = None
    until: date | None = None
    """Both ends count. A take's date is that of the place where it was recorded."""
    verdict: Verdict | None = None
    where: tuple[str, ...] = ()
    """Conditions on the takes' measures, such as `regrasps == 0`."""

    def __post_init__(self) -> None:
        if isinstance(self.where, str):
            object.__setattr__(self, "where", (self.where,))
        # Programs make these too, and `takes="12"` would otherwise mean takes 1 and 2.
        for name, adapter in _FILTER_TYPES.items():
            value = getattr(self, name)
            try:
                object.__setattr__(self, name, adapter.validate_python(value))
            except ValidationError as error:
                problem = error.errors()[0]["msg"]
                raise DemoforgeError(f"Selection's {name} {value!r}: {problem}.") from None
        self._limits()

    def names(self, dataset: DatasetReader) -> list[str]:
        """List the takes that pass. So that it is seen, an unreadable one passes if it might."""
        return self.apply(dataset)[0]

    def apply(self, dataset: DatasetReader) -> tuple[list[str], list[str]]:
        """List the takes that pass, and warnings that name those which `where` could not judge."""
        names, limits = self._by_labels(dataset), self._limits()
        if not (limits and names):
            return names, []
        asked, warnings = dict.fromkeys(limit.measure for limit in limits), []
        measured = measure_takes(dataset, names, with_peers="peer_distance" in asked)
        for measure in asked:
            unknown = [name for name in names if measured[name][measure] is None]
            needs = f"It needs {MEASURES[measure].needs}"
            if unknown == names:
                raise DemoforgeError(
                    f"--where: {measure} is known of no chosen take of {dataset.path}. {needs}."
                )
            if unknown:
                warnings.append(
                    f"{len(unknown)} take(s) do not pass --where, since their {measure} is not "
                    f"known: {_listed(unknown)}. {needs}"
                )
        return [n for n in names if all(limit.holds(measured[n]) for limit in limits)], warnings

    def _limits(self) -> list[MeasureLimit]:
        return [limit for text in self.where for limit in parse_limits(text)]

    def _by_labels(self, dataset: DatasetReader) -> list[str]:
        names = dataset.take_names()
        if self.takes:
            asked = {name for query in self.takes for name in _matching(query, names)}
            names = [name for name in names if name in asked]
        if replace(self, takes=(), where=()) == Selection():
            return names
        return [name for name in names if self._passes(dataset, name)]

    def _passes(self, dataset: DatasetReader, name: str) -> bool:
        try:
            return self._admits(dataset.meta(name))
        except DemoforgeError:
            return self.verdict in (None, dataset.summary(name).verdict)

    def _admits(self, meta: TakeMeta) -> bool:
        return (
            meta.operator in (self.operators or (meta.operator,))
            and meta.instruction in (self.instructions or (meta.instruction,))
            and (self.since or date.min) <= meta.started_at.date() <= (self.until or date.max)
            and self.verdict in (None, meta.verdict)
        )


_FILTER_TYPES = {
    name: TypeAdapter(kind, config=ConfigDict(coerce_numbers_to_str=True))
    for name, kind in get_type_hints(Selection).items()
}


@dataclass(frozen=True)
class ChosenTakes:
    """The takes to use, and why each of the others is not used."""

    takes: list[str]
    rejected: list[str]
    failed: list[str]
    filtered: int
    """How many did not pass the filters."""
    warnings: list[str]
    """What the user should be told of the dataset and of these takes."""

    @property
    def skipped(self) -> list[str]:
        return sorted([*self.rejected, *self.failed], key=lambda name: (take_index(name), name))

    @property
    def left_out(self) -> dict[str, int]:
        counts = {"rejected": len(self.rejected), "failed": len(self.failed)}
        return counts | {"filtered": self.filtered}


def choose_takes(
    origin: DatasetReader | TakeSource,
    selection: Selection,
    include_rejected: bool = False,
    include_failed: bool = False,
) -> ChosenTakes:
    """Choose the takes that pass the filters, were not rejected and did not fail the task's rule.

    Keeping a take does not outweigh the rule. A take that no rule has judged is used. Another
    tool's file can be filtered only by name.
    """
    summaries: Iterable[TakeSummary]
    if isinstance(origin, DatasetReader):
        refuse_bare_session(origin)
        names, warnings = selection.apply(origin)
        summaries = map(origin.summary, names)
    elif selection.where:
        raise DemoforgeError(
            f"--where needs a dataset. Run: demoforge dataset import {origin.path}"
        )
    else:
        warnings = []
        theirs = {name: name for name in origin.take_names()}
        names = [lookup("take", name, theirs) for name in dict.fromkeys(selection.takes or theirs)]
        summaries = (_foreign_summary(origin, name) for name in names)
    wants_rejected = include_rejected or selection.verdict == "reject"
    takes, rejected, failed = [], [], []
    for summary in summaries:
        if summary.verdict == "reject" and not wants_rejected:
            rejected.append(summary.name)
        elif summary.success is False and not include_failed:
            failed.append(summary.name)
        else:
            takes.append(summary.name)
    if isinstance(origin, DatasetReader):
        warnings += [
            *_unfinished(origin),
            *trim_warnings(origin, [*takes, *failed], include_failed),
        ]
    return ChosenTakes(takes, rejected, failed, len(origin.take_names()) - len(names), warnings)


def trim_warnings(
    dataset: DatasetReader, names: Iterable[str], include_failed: bool = False
) -> list[str]:
    """Say which of these takes have lost their success, or their subtasks, to a trim."""
    failing, undivided = [], []
    for name in names:
        # Validation reports a take that cannot be read.
        with suppress(DemoforgeError):
            marks = dataset.annotation(name)
            if not marks.retimes():
                continue
            recorded, trimmed = dataset.recorded_meta(name), dataset.meta(name)
            if recorded.task_success_at_stop and not trimmed.task_success_at_stop:
                failing.append(name)
            if marks.saved_subtasks(recorded) and not trimmed.subtasks:
                undivided.append(name)
    warnings = []
    if failing:
        other_fix = "" if include_failed else ", or use them with --include-failed"
        warnings.append(
            f"{len(failing)} trimmed take(s) count as failed, since the task's rule is not known "
            f"to hold on the last kept row: {_listed(failing)}. Widen the trim{other_fix}"
        )
    if undivided:
        warnings.append(
            f"{len(undivided)} take(s) have no subtasks, since the trim cuts one off: "
            f"{_listed(undivided)}. Widen the trim, or annotate them again"
        )
    return warnings


def _unfinished(dataset: DatasetReader) -> list[str]:
    with suppress(DemoforgeError):
        status = dataset.metadata().status
        if status != "complete":
            return [f"{dataset.path} is unfinished: its status is {status}, so it may lack takes"]
    return []


def _foreign_summary(source: TakeSource, name: str) -> TakeSummary:
    marks = source.annotation(name)
    with suppress(DemoforgeError):
        take = source.read(name)
        return TakeSummary.of(name, marks.describe(take.meta, lambda: StoredTake.of(take)))
    return TakeSummary(name=name, verdict=marks.verdict or "keep")


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names if len(names) <= _MAX_NAMED else [*names[:3], "...", names[-1]])


def _matching(query: str, names: list[str]) -> list[str]:
    first, dash, last = query.partition("-")
    if query in names:
        found = [query]
    elif first.isdecimal() and (last.isdecimal() or not dash):
        found = [name for name in names if int(first) <= take_index(name) <= int(last or first)]
    else:
        found = [name for name in names if name.startswith(f"{query}_")]
    if not found:
        raise DemoforgeError(f"no take {query!r}. Takes: {_listed(names) or 'none'}.")
    return found
