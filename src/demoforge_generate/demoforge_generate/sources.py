"""Annotates a dataset's takes, and fills a pool with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from demoforge_core.errors import DemoforgeError
from demoforge_data.annotations import Marks
from demoforge_data.dataset import Dataset
from demoforge_data.marking import revise
from demoforge_data.sources.base import Source
from demoforge_generate.algorithms import algorithm_for
from demoforge_generate.boundaries import Spans, find_spans, spans_at
from demoforge_generate.pool import SourcePool
from demoforge_generate.reading import Reader, SourceMap
from demoforge_generate.recipe import Recipe


@dataclass(frozen=True)
class Annotated:
    spans: dict[str, Spans] = field(default_factory=dict)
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

    def load(
        self, names: Sequence[str], times: Mapping[str, Sequence[float]] | None = None
    ) -> Annotated:
        """Boundaries are `times`, or else those given by hand earlier, or else the signals'."""
        result = Annotated()
        for name in names:
            try:
                if spans := self._add(name, times):
                    result.spans[name] = spans
                else:
                    result.skipped.append(name)
            except DemoforgeError as error:
                result.unfit[name] = str(error)
        return result

    def _add(self, name: str, times: Mapping[str, Sequence[float]] | None) -> Spans | None:
        origin = self._origin
        marks = origin.annotation(name) if isinstance(origin, Dataset) else Marks()
        if marks.verdict == "reject":
            return None
        take = origin.read(name)
        # An operator's own `keep` outweighs the task's rule.
        failed = take.meta.task_success_at_stop is False and marks.verdict != "keep"
        if failed or take.meta.verdict == "reject":
            return None
        demo = self._reader.demonstration(take, name)
        if times:
            spans = spans_at(self._task, demo, times)
        elif marks.subtasks and marks.subtasks_by_hand:
            spans = marks.subtasks
        else:
            spans = find_spans(self._task, demo)
        self.pool.add(demo, spans)
        return spans


def store(dataset: Dataset, spans: Mapping[str, Spans], by_hand: bool) -> None:
    """As one change, which `dataset mark --undo` takes back."""

    def revision(name: str, marks: Marks) -> Marks:
        hand = by_hand or marks.subtasks_by_hand
        return marks.model_copy(update={"subtasks": spans[name], "subtasks_by_hand": hand})

    revise(dataset, list(spans), revision)
