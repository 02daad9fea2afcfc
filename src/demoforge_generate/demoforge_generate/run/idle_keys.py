"""Tells a user of generation keys that are set, and can do nothing where they stand."""

from collections.abc import Iterator

from demoforge_core.config.base import Config
from demoforge_generate.run.recipe import GenerationRecipe


def idle_keys(recipe: GenerationRecipe) -> list[str]:
    """Warn of each. A key at its default is not one, since AutoData's files state them all."""
    return [
        f"{where}.{key} does nothing {why}"
        for where, config, keys, why in _idle(recipe)
        for key in keys
        if getattr(config, key) != type(config).model_fields[key].default
    ]


def _idle(recipe: GenerationRecipe) -> Iterator[tuple[str, Config, list[str], str]]:
    task, policy = recipe.task, recipe.task.generation_policy
    if len(task.subtasks) == 1:
        yield "generation_policy", policy, ["select_src_per_arm"], "with one arm"
    plans = recipe.algorithm().uses_start_signals
    for place in task.places():
        where, subtask = f"subtasks.{place}", task.subtask(place)
        if place.number:
            yield where, subtask, ["first_subtask_start_offset_range"], "after the first subtask"
        if subtask.selection_strategy == "random":
            yield where, subtask, ["selection_strategy_kwargs"], "with the strategy `random`"
        first = task.subtasks[place.arm][0].selection_strategy
        if subtask.selection_strategy != first and not policy.select_src_per_subtask:
            yield where, subtask, ["selection_strategy"], "without select_src_per_subtask"
        if not plans:
            keys = ["subtask_start_offset_range"]
            yield f"{where}.algo_params", subtask.algo_params, keys, f"with {task.algo}"
    for number, constraint in enumerate(task.constraints):
        prefix = "sequential_" if constraint.coordinates else "coordination_"
        keys = [key for key in type(constraint).model_fields if key.startswith(prefix)]
        yield f"constraints[{number}]", constraint, keys, f"in a {constraint.constraint_type} one"
