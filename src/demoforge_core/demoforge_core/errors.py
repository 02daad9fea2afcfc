"""Errors that a user can mend. Commands and nodes print them without a traceback."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_PLURALS = {"alias": "aliases", "body": "bodies", "policy": "policies"}


class DemoforgeError(Exception):
    """A refusal whose message names the file, the value and the fix."""


class ConfigError(DemoforgeError):
    """A config cannot be read, or says something impossible."""


class NotADatasetError(DemoforgeError):
    """A path holds something else than takes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        super().__init__(
            f"{path} is not a dataset of takes. Make one of it: demoforge dataset import"
        )


class UnknownNameError(DemoforgeError, ValueError):
    """A name is not among the valid ones. As a ValueError, config validators may raise it."""

    def __init__(self, kind: str, name: object, valid: Iterable[str]) -> None:
        self.name = name
        self.valid = list(valid)
        choices = ", ".join(self.valid) or "none"
        super().__init__(f"no {kind} {name!r}. {plural(kind).capitalize()}: {choices}.")


def plural(noun: str) -> str:
    return _PLURALS.get(noun, f"{noun}s")


def lookup(kind: str, name: str, table: Mapping[str, T]) -> T:
    """Return `table[name]`, or raise an error that lists the valid names."""
    if name not in table:
        raise UnknownNameError(kind, name, table)
    return table[name]
