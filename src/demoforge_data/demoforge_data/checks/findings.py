"""What a check looks at, and what it reports."""

from dataclasses import dataclass
from pathlib import Path

from demoforge_data.take import Take
from demoforge_data.vectors.layout import Columns


@dataclass(frozen=True)
class Subject:
    folder: Path
    take: Take
    tables: dict[str, Columns]
    """Every group as it is stored."""


@dataclass(frozen=True)
class Issue:
    message: str
    stream: str = ""
    """A group, a column of one, or a file."""
    time_s: float | None = None
    """Since the take's start."""
    take: str = ""
    check: str = ""

    def __str__(self) -> str:
        when = "" if self.time_s is None else f"at {self.time_s:.3f} s"
        where = ", ".join(filter(None, (self.take, self.stream, when)))
        return f"{where}: {self.message}" if where else self.message


@dataclass(frozen=True)
class Validation:
    path: Path
    counts: dict[str, int]
    issues: list[Issue]
    warnings: list[Issue]
    """Oddities, which do not make a dataset invalid."""

    @property
    def valid(self) -> bool:
        return not self.issues
