"""The parts that a task's rule gives its objects, with one take's values of the variables."""

from collections.abc import Iterator, Mapping
from typing import Any

from demoforge_core.task import TaskDescription
from demoforge_core.task.objects import owner_of
from demoforge_core.task.variables import fill_text


class Roles:
    def __init__(self, task: TaskDescription, variables: Mapping[str, str]) -> None:
        conditions = list(_nested([condition.model_dump() for condition in task.success]))
        written = [
            c[key] for c in conditions for key in ("object", "container", "other") if key in c
        ]
        braced = [*(f"{{{name}}}" for name in variables), *map(owner_of, written)]
        self._templates = {fill_text(name, variables): name for name in braced if "{" in name}
        self.objects = {owner_of(fill_text(name, variables)) for name in written}
        """Those that the rule names."""
        self.containers = {
            fill_text(c["object"], variables): fill_text(c["container"], variables)
            for c in conditions
            if "container" in c
        }
        """By object, what it is to be inside."""
        self.located = {fill_text(c["object"], variables) for c in conditions if c["test"] == "at"}
        """Those that are to be at a place in the world."""

    def template(self, name: str) -> str:
        """Write a body's name with the variable that chose it, if one did: `{item}` for `mug`."""
        owner = owner_of(name)
        return self._templates.get(owner, owner) + name[len(owner) :]


def _nested(conditions: Any) -> Iterator[dict[str, Any]]:
    """Yield the conditions and those inside them, but for what must not hold."""
    for condition in [conditions] if isinstance(conditions, dict) else conditions:
        if condition["test"] != "not":
            yield condition
            yield from _nested(condition.get("of", ()))
