"""What a check looks at, and what it reports."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from demoforge_data.checks.thresholds import Thresholds
from demoforge_data.take.annotations import Marks
from demoforge_data.take.contents import Take
from demoforge_data.take.vectors import StoredTake, layout
from demoforge_data.take.vectors.layout import TIME, Columns, Tables


@dataclass(frozen=True)
class CheckedTake:
    """A take as the checks see it, with the limits to apply."""

    recorded: StoredTake
    """Its files are judged as they are, and its signals as its annotation leaves them."""
    tables: Tables
    """Annotated, and without the groups that only repeat others."""
    take: Take
    marks: Marks
    limits: Thresholds

    @classmethod
    def of(cls, recorded: StoredTake, marks: Marks, limits: Thresholds) -> Self:
        marked = marks.apply(recorded).even()
        tables = {name: t for name, t in marked.tables.items() if not name.endswith(layout.DERIVED)}
        return cls(recorded, tables, marked.take(), marks, limits)

    @property
    def window(self) -> tuple[float, float]:
        return self.marks.window(self.recorded.meta.duration_s)

    def group(self, arm: str, stream: str) -> str:
        """Give the name on disk of one of an arm's streams."""
        return layout.arm_folder(arm, len(self.take.arms)) + layout.ARM_GROUPS[stream].name


@dataclass(frozen=True)
class Issue:
    message: str
    stream: str = ""
    """A group, a column of one, or a file."""
    time_s: float | None = None
    """Since the take's start."""
    take: str = ""
    check: str = ""
    warning: bool = False
    """An oddity, which does not make a dataset invalid."""

    def __str__(self) -> str:
        when = "" if self.time_s is None else f"at {self.time_s:.3f} s"
        where = ", ".join(filter(None, (self.take, self.stream, when)))
        return f"{where}: {self.message}" if where else self.message


@dataclass(frozen=True)
class Validation:
    path: Path
    counts: dict[str, int]
    findings: list[Issue]

    @property
    def issues(self) -> list[Issue]:
        return [finding for finding in self.findings if not finding.warning]

    @property
    def warnings(self) -> list[Issue]:
        return [finding for finding in self.findings if finding.warning]

    @property
    def valid(self) -> bool:
        return not self.issues


def time_at(columns: Columns, row: int) -> float | None:
    t = columns.get(TIME, np.zeros(0))
    time_s = float(t[min(row, len(t) - 1)]) if len(t) else np.nan
    return time_s if np.isfinite(time_s) else None
