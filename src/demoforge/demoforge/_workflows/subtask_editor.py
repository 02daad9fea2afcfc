"""Lets the studio set a take's subtasks by hand, as `dataset annotate --at` does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.annotations import Spans
from demoforge_generate.annotate.sources import (
    AnnotatedTakes,
    BoundaryTimes,
    SourceAnnotator,
    store,
)
from demoforge_generate.demos.source_map import SourceMap
from demoforge_generate.run.recipe import GenerationRecipe, choose_recipe


@dataclass
class StudioSubtaskEditor:
    dataset: DatasetReader
    task: str | None
    descriptor: Path | None
    source_map: SourceMap

    @cached_property
    def _recipe(self) -> GenerationRecipe:
        recipe = choose_recipe(self.dataset, self.task, descriptor=self.descriptor)
        if recipe.task.subtasks:
            return recipe
        return SourceAnnotator(self.dataset, recipe, self.source_map).load(()).recipe

    def signals(self) -> dict[str, list[str]]:
        subtasks = self._recipe.task.subtasks
        return {
            arm: [str(s.subtask_term_signal) for s in each[:-1]] for arm, each in subtasks.items()
        }

    def find(self, take: str) -> Spans:
        return self._divided(take, BoundaryTimes()).spans[take]

    def annotate(self, take: str, ends_s: Mapping[str, Sequence[float]]) -> None:
        store(self.dataset, self._divided(take, BoundaryTimes(ends_s)))

    def _divided(self, take: str, times: BoundaryTimes) -> AnnotatedTakes:
        annotator = SourceAnnotator(self.dataset, self._recipe, self.source_map)
        result = annotator.load([take], times, include_failed=True)
        if take in result.skipped:
            raise DemoforgeError("a rejected take is not divided. Keep it first.")
        if take not in result.spans:
            raise DemoforgeError(result.unfit.get(take, "no subtasks can be found in it."))
        return result
