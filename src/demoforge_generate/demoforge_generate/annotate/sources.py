"""Annotates a dataset's takes, and fills a pool with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.foreign import Source
from demoforge_data.dataset.marks import revise
from demoforge_data.dataset.reader import Dataset
from demoforge_data.take.annotations import Marks
from demoforge_data.take.meta import TakeMeta
from demoforge_generate.algorithms import algorithm_for, needs_starts
from demoforge_generate.annotate.boundaries import Signals, Spans, find_spans, spans_at, with_starts
from demoforge_generate.demos.demonstration import Demonstration
from demoforge_generate.demos.pool import SourcePool
from demoforge_generate.demos.reader import Reader
from demoforge_generate.demos.source_map import SourceMap
from demoforge_generate.run.recipe import Recipe


@dataclass(frozen=True)
class Times:
    """Given by hand, by arm, in seconds."""

    ends: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Of each subtask but the last."""
    starts: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Of each skill."""


@dataclass(frozen=True)
class Annotated:
    spans: dict[str, Spans] = field(default_factory=dict)
    by_hand: dict[str, Times] = field(default_factory=dict)
    unfit: dict[str, str] = field(default_factory=dict)
    """Why, by take."""
    skipped: list[str] = field(default_factory=list)
    """Rejected or failed."""


class Sources:
    """Reads takes as demonstrations of a recipe's task, into `pool`."""

    def __init__(self, origin: Dataset | Source, recipe: Recipe, source_map: SourceMap) -> None:
        self._origin, self._task = origin, recipe.task
        self.pool = SourcePool(recipe.task.subtasks, algorithm_for(recipe.task).uses_start_signals)
        self._reader = Reader(recipe, source_map)

    def load(self, names: Sequence[str], times: Times | None = None) -> Annotated:
        """Boundaries are `times`, or else those given by hand earlier, or else the signals'."""
        result, times = Annotated(), times or Times()
        if times.starts and not needs_starts(self._task):
            raise DemoforgeError(f"{self._task.algo} has no use for starts. Add --algo skillgen.")
        for name in names:
            try:
                self._add(name, times, result)
            except DemoforgeError as error:
                result.unfit[name] = str(error)
        return result

    def _add(self, name: str, times: Times, result: Annotated) -> None:
        marks = self._origin.annotation(name)
        # So a take that cannot be read can be put aside by rejecting it.
        take = None if marks.verdict == "reject" else self._origin.read(name)
        # An operator's own `keep` outweighs the task's rule.
        if not take or (_failed(take.meta) and marks.verdict != "keep"):
            result.skipped.append(name)
            return
        demo = self._reader.demonstration(take, name)
        earlier = self._by_hand(marks)
        times = Times(times.ends or earlier.ends, {**earlier.starts, **times.starts})
        if times.ends:
            spans = spans_at(self._task, demo, times.ends)
        else:
            spans = self._found(demo, take.meta.subtasks)
        if times.starts or needs_starts(self._task):
            spans = with_starts(self._task, demo, spans, times.starts)
        self.pool.add(demo, spans)
        result.spans[name], result.by_hand[name] = spans, times

    def _by_hand(self, marks: Marks) -> Times:
        """Those that were given earlier, for these very signals."""
        if not self._fit(spans := marks.subtasks or {}):
            return Times()
        ends = {arm: [span.end_s for span in each[:-1]] for arm, each in spans.items()}
        starts = {
            arm: [span.start_s for span in each]
            for arm, each in spans.items()
            if [span.start_signal for span in each]
            == [subtask.subtask_start_signal for subtask in self._task.subtasks[arm]]
        }
        return Times(ends if marks.subtasks_by_hand else {}, starts if marks.starts_by_hand else {})

    def _found(self, demo: Demonstration, own: Spans) -> Spans:
        """A generated take knows its subtasks, even where the task has no signals for them."""
        signals = Signals(self._task, demo)
        names = [span.signal for each in own.values() for span in each[:-1]]
        names += [span.start_signal for each in own.values() for span in each if span.start_signal]
        known = all(map(signals.known, names))
        return own if self._fit(own) and not known else find_spans(self._task, demo)

    def _fit(self, spans: Spans) -> bool:
        """Whether they were made for these subtasks."""
        return {arm: [span.signal for span in each] for arm, each in spans.items()} == {
            arm: [subtask.subtask_term_signal or "" for subtask in subtasks]
            for arm, subtasks in self._task.subtasks.items()
        }


def _failed(meta: TakeMeta) -> bool:
    return meta.task_success_at_stop is False or meta.verdict == "reject"


def store(dataset: Dataset, annotated: Annotated) -> None:
    """As one change, which `dataset mark --undo` takes back."""

    def revision(name: str, marks: Marks) -> Marks:
        times = annotated.by_hand[name]
        given = {"subtasks_by_hand": bool(times.ends), "starts_by_hand": bool(times.starts)}
        return marks.model_copy(update={"subtasks": annotated.spans[name]} | given)

    revise(dataset, list(annotated.spans), revision)
