"""Describes a job to run in the background, and makes its command line."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

OWN_PATIENCE_S = 600.0
"""Our commands finish their work after Ctrl-C, and rendering a last take may need minutes."""

_MAX_SLUG = 64


@dataclass(frozen=True)
class NewDataset:
    """A dataset that the run makes and owns, and that its command fills."""

    path: Path
    name: str
    kind: str
    status: Literal["recording", "generating", "downloading"]
    """Until the run ends. Only a recording is complete when it is stopped."""
    details: dict[str, Any] = field(default_factory=dict)
    """More keys for `metadata.json`, beside `run_id`."""
    force: bool = False
    """Whether it replaces a dataset at `path`, once the run has ended well."""


@dataclass(frozen=True)
class BackgroundJob:
    name: str
    kind: str
    command: tuple[str, ...]
    """No shell reads it."""
    backend: str = "demoforge"
    cwd: Path = field(default_factory=Path.cwd)
    environment: dict[str, str] = field(default_factory=dict)
    """Added to this process's. It may hold secrets, so it is never stored."""
    dataset: NewDataset | None = None
    ready: Path | None = None
    """The run has not started until the command has made this."""
    afterwards: tuple[str, ...] = ()
    """A second command, for when the first has ended well."""
    patience_s: float = 30.0
    """How long the command may take to stop before it is forced to."""


def is_experiment(word: str) -> bool:
    return word.lower().endswith((".yaml", ".yml"))


def slug(name: str) -> str:
    """Make any text fit to be a part of a folder's name."""
    return re.sub(r"[^a-z0-9_]+", "-", name.lower())[:_MAX_SLUG].strip("-") or "run"


def module_command(module: str, *words: object) -> tuple[str, ...]:
    # Without -P, a file in the current folder could stand in for a library.
    return (sys.executable, "-P", "-m", module, *map(str, words))


def own_command(*words: object) -> tuple[str, ...]:
    """Make the command line `demoforge WORDS`, for this very installation."""
    return module_command("demoforge._cli", *words)
