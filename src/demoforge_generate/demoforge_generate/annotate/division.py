"""Gives demonstrations their signals, and a task without subtasks those that are found in them."""

from collections.abc import Sequence
from dataclasses import replace

from demoforge_core.task import TaskDescription
from demoforge_generate.annotate.found import FoundSubtasks, with_found_subtasks
from demoforge_generate.demos.demonstration import Demonstration
from demoforge_generate.demos.shapes import BodyShapes
from demoforge_generate.run.recipe import GenerationRecipe


def with_signals(
    recipe: GenerationRecipe, demos: Sequence[Demonstration]
) -> tuple[GenerationRecipe, list[Demonstration]]:
    """Find whatever subtasks and signals neither the task nor the demonstrations have."""
    task = recipe.task
    lacking = [not task.subtasks or bool(unknown_signals(task) - set(d.signals)) for d in demos]
    if not any(lacking):
        return recipe, list(demos)
    shapes = BodyShapes(task, recipe.scene.model)
    takes = [FoundSubtasks(task, shapes, demo) for demo in demos]
    if not task.subtasks:
        recipe = replace(recipe, task=with_found_subtasks(task, takes))
    return recipe, [take.marked() for take in takes]


def unknown_signals(task: TaskDescription) -> set[str]:
    """Collect the signals that the subtasks name and the task does not define."""
    subtasks = map(task.subtask, task.places())
    names = {name for s in subtasks for name in (s.subtask_start_signal, s.subtask_term_signal)}
    return {name for name in names if name and name not in task.signals}
