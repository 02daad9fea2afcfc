"""Lets the studio set a take's subtasks by hand, as `dataset annotate --at` does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_generate.annotate.sources import BoundaryTimes, SourceAnnotator, store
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

    def annotate(self, take: str, ends_s: Mapping[str, Sequence[float]]) -> None:
        result = SourceAnnotator(self.dataset, self._recipe, self.source_map).load(
            [take], BoundaryTimes(ends_s)
        )
        if take not in result.spans:
            raise DemoforgeError(result.unfit.get(take, "it is rejected or failed. Keep it first."))
        store(self.dataset, result)
