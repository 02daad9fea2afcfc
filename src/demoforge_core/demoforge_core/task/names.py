"""Finds and rewrites the names that a task's conditions, layouts, subtasks and script use."""

from collections.abc import Callable, Iterator
from typing import Any

from demoforge_core.config.base import Config

OBJECT_FIELDS = frozenset(
    ("object", "container", "holding", "object_ref", "attached_object", "rests_on", "inside")
)
"""Wherever they are nested, the fields of these names hold the name of an object or a part."""
NAMING_KEYS = ("layouts", "cameras", "success", "signals", "subtasks", "operator")
"""The keys of a task under which names are used."""


def configs_in(value: Any, key: str) -> Iterator[tuple[str, Config]]:
    """Yield every config at or under a key, with its own key."""
    if isinstance(value, Config):
        yield key, value
        value = dict(value)
    if isinstance(value, dict):
        for name, each in value.items():
            yield from configs_in(each, f"{key}.{name}")
    elif isinstance(value, tuple):
        for number, each in enumerate(value):
            yield from configs_in(each, f"{key}[{number}]")


def texts_of(config: Config) -> dict[str, str]:
    """Give a config's own fields that hold text."""
    fields = ((name, getattr(config, name)) for name in type(config).model_fields)
    return {name: value for name, value in fields if isinstance(value, str)}


def rewritten(value: Any, rewrite: Callable[[str, str], str]) -> Any:
    """Copy nested configs, with `rewrite(field, text)` in place of each field's text."""
    if isinstance(value, tuple):
        return tuple(rewritten(each, rewrite) for each in value) if type(value) is tuple else value
    if isinstance(value, dict):
        return {key: rewritten(each, rewrite) for key, each in value.items()}
    if not isinstance(value, Config):
        return value
    changes = {name: rewritten(getattr(value, name), rewrite) for name in type(value).model_fields}
    changes |= {name: rewrite(name, text) for name, text in texts_of(value).items()}
    return value.model_copy(update=changes)
