"""Fills a task's variables, which give it several instructions and goals."""

import itertools
import math
import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator

from demoforge_core.errors import ConfigError, UnknownNameError
from demoforge_core.task.names import NAMING_KEYS, OBJECT_FIELDS, configs_in, rewritten, texts_of

if TYPE_CHECKING:
    from demoforge_core.task.description import TaskDescription

MAX_COMBINATIONS = 1000

_VARIABLE = re.compile(r"\{\s*([^{}]*?)\s*\}")
_FILLED_FIELDS = OBJECT_FIELDS | {"other", "joint", "description"}


def _read_values(given: Any) -> Any:
    values = given if isinstance(given, list | tuple) else [given]
    if not values or any(type(each) not in (str, int, float) or each == "" for each in values):
        raise ValueError("should be a list of words, such as [mug, can].")
    if twice := [each for each in values if values.count(each) > 1]:
        raise ValueError(f"{twice[0]!r} is listed twice.")
    return values


Values = Annotated[tuple[str, ...], BeforeValidator(_read_values)]


def fill_text(text: str, values: Mapping[str, str]) -> str:
    """Put each value in place of its `{name}`. Any other braces stay."""
    return _VARIABLE.sub(lambda found: values.get(found[1], found[0]), text)


def without_unfilled(text: str, variables: Collection[str]) -> str:
    """Turn the braces that name no variable into brackets, so that a task's file may hold it."""
    return _VARIABLE.sub(lambda found: found[0] if found[1] in variables else f"({found[1]})", text)


def variables_in(text: str) -> list[str]:
    return _VARIABLE.findall(text)


def fill(task: "TaskDescription", values: Mapping[str, str]) -> "TaskDescription":
    """Copy a task with its variables filled. A placement of `{item}` outranks that item's own."""

    def filled(field: str, text: str) -> str:
        return fill_text(text, values) if field in _FILLED_FIELDS else text

    changes = {key: rewritten(getattr(task, key), filled) for key in NAMING_KEYS}
    changes["layouts"] = {
        layout: {
            fill_text(name, values): placements[name]
            for name in sorted(placements, key=lambda name: bool(variables_in(name)))
        }
        for layout, placements in changes["layouts"].items()
    }
    changes |= {"instruction": fill_text(task.instruction, values), "variables": {}}
    return task.model_copy(update=changes)


def combinations(task: "TaskDescription") -> list[dict[str, str]]:
    """List the variables' values together, but for those that set an object against itself."""
    if not task.variables:
        return [{}]
    if (count := math.prod(map(len, task.variables.values()))) > MAX_COMBINATIONS:
        raise ValueError(
            f"variables: they have {count} combinations, of {MAX_COMBINATIONS} at most."
        )
    texts = [texts_of(config) for _, config in configs_in(task.success, "")]
    pairs = [(t["object"], t[key]) for t in texts for key in ("container", "other") if key in t]
    every = itertools.product(*task.variables.values())
    choices = [dict(zip(task.variables, values, strict=True)) for values in every]
    apart = [c for c in choices if all(fill_text(a, c) != fill_text(b, c) for a, b in pairs)]
    if not apart:
        raise ValueError(
            "variables: whatever their values, `success` sets an object against itself."
        )
    return apart


def check_filled(task: "TaskDescription", where: str) -> None:
    """Refuse an instruction in which a variable would stay unfilled."""
    for name in variables_in(task.instruction):
        if name not in task.variables:
            raise ConfigError(f"{where}, instruction: {unfilled(name, task)}")


def unfilled(name: str, task: "TaskDescription") -> str:
    problem = UnknownNameError("variable", name, task.variables)
    return f"nothing fills {{{name}}}: {problem} List its values under `variables`."
