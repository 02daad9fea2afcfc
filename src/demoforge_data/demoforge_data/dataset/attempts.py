"""`attempts.jsonl`: a line for every attempt that went into a generated dataset, in order."""

import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import FiniteFloat, PositiveInt

from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import load_json
from demoforge_data.files.confinement import confined
from demoforge_data.files.durable import writing_to
from demoforge_data.take.meta import Record

ATTEMPTS = "attempts.jsonl"
FAILED = "failed"
"""The folder of the failures that are kept, which is a dataset too."""


class Failure(Record):
    arm: str
    subtask: int
    reason: str
    """In few words, so that like failures can be counted together."""
    detail: str | None = None


class Attempt(Record):
    number: int
    failure: Failure | None = None
    sources: dict[str, tuple[str, ...]]
    """By arm, the take that each subtask was made from."""
    starts: dict[str, tuple[FiniteFloat, FiniteFloat, FiniteFloat]]
    """Each object's x, y and yaw."""
    tries: PositiveInt = 1
    """How often its layout was tried. The failure and the sources are those of the last try."""
    variables: dict[str, str] | None = None


def read_attempts(dataset: Path) -> Iterator[Attempt]:
    """Read the attempts in order. A last line that a kill cut short is left out."""
    path = confined(dataset, ATTEMPTS)
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.endswith(b"\n"):
                    source = f"{path}, line {number}"
                    yield parse(Attempt, load_json(line, source), source)
    except FileNotFoundError:
        return
    except OSError as error:
        raise DemoforgeError(f"{path}: {error.strerror}.") from None


def keep_attempts(dataset: Path, count: int) -> None:
    """Cut the file down to its first lines."""
    with confined(dataset, ATTEMPTS).open("a+b") as file:
        file.seek(0)
        file.truncate(sum(len(file.readline()) for _ in range(count)))


def append_attempt(dataset: Path, attempt: Attempt) -> None:
    path = confined(dataset, ATTEMPTS)
    with writing_to(path), path.open("ab") as file:
        file.write(attempt.model_dump_json(exclude_none=True).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
