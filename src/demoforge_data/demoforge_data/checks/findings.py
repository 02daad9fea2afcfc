"""What a check looks at, and what it reports."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_data.checks.causes import Cause
from demoforge_data.checks.thresholds import Thresholds
from demoforge_data.take.annotations import Marks
from demoforge_data.take.contents import Take
from demoforge_data.take.motion import position_track
from demoforge_data.take.vectors import StoredTake, layout
from demoforge_data.take.vectors.layout import POSE, TIME, Columns, Tables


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
    is_imported: bool
    """Whether a tool other than the reference rig made it, whose habits are not known."""

    @classmethod
    def of(cls, recorded: StoredTake, marks: Marks, limits: Thresholds) -> Self:
        marked = marks.apply(recorded).even()
        tables = {name: t for name, t in marked.tables.items() if not name.endswith(layout.DERIVED)}
        origin = recorded.meta.imported_from.partition(":")[0]
        is_imported = recorded.meta.source == "imported" or origin not in ("", "take folders")
        return cls(recorded, tables, marked.take(), marks, limits, is_imported)

    @cached_property
    def even(self) -> StoredTake:
        """The take as recorded, with each table's columns cut to one length."""
        return self.recorded.even()

    @cached_property
    def finite(self) -> set[str]:
        """The groups that hold no NaN or infinity."""
        tables = self.even.tables | self.tables
        return {n for n, t in tables.items() if np.isfinite(np.concatenate([*t.values()])).all()}

    @cached_property
    def quaternion_lengths(self) -> dict[tuple[str, str], Array]:
        """By group, and by the name of the quaternion's last column."""
        lengths = {}
        for name, columns in self.tables.items():
            for last in (column for column in columns if column.endswith("qw")):
                parts = layout.gather(tuple(last[:-2] + part for part in POSE[3:]), columns)
                if parts is not None:
                    lengths[name, last] = np.linalg.norm(parts, axis=1)
        return lengths

    @cached_property
    def sound(self) -> set[str]:
        """The groups that can be interpreted: finite, in order, and with true rotations."""
        return set(filter(self._is_sound, self.tables))

    def _is_sound(self, group: str) -> bool:
        if group not in self.finite:
            return False
        t = self.tables[group][TIME]
        lengths = (each for (name, _), each in self.quaternion_lengths.items() if name == group)
        return bool((t[1:] >= t[:-1]).all()) and all(abs(n - 1).max() < 0.1 for n in lengths)

    @property
    def window(self) -> tuple[float, float]:
        return self.marks.window(self.recorded.meta.duration_s)

    def position_tracks(self) -> Iterator[tuple[Array, Array, float]]:
        """Yield each arm's times and positions, and the least change that counts as motion."""
        for name, arm in self.take.arms.items():
            if track := position_track(arm):
                least = self.limits.min_motion
                if ("joints" if arm.joints else "tcp") in self.take.meta.arms[name].unknown:
                    least *= max(float(np.ptp(track[1], axis=0).max()), 1)
                yield *track, least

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
    cause: Cause = Cause.UNKNOWN
    """The likely cause that the message names, as a code."""
    also: tuple[str, ...] = ()
    """The other streams in which the same cause shows."""

    @property
    def streams(self) -> tuple[str, ...]:
        return self.stream, *self.also

    def __str__(self) -> str:
        when = "" if self.time_s is None else f"at {self.time_s:.3f} s"
        where = ", ".join(filter(None, (self.take, self.stream, when)))
        return f"{where}: {self.message}" if where else self.message


@dataclass(frozen=True)
class Skipped:
    """A check that could not run on some takes."""

    check: str
    reason: str
    takes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Validation:
    path: Path
    counts: dict[str, int]
    findings: list[Issue]
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def issues(self) -> list[Issue]:
        return [finding for finding in self.findings if not finding.warning]

    @property
    def warnings(self) -> list[Issue]:
        return [finding for finding in self.findings if finding.warning]

    @property
    def valid(self) -> bool:
        return not self.issues

    def skipped_lines(self) -> list[str]:
        """Say which checks could not run, with a line for each reason and set of takes."""
        checks = defaultdict(list)
        for each in self.skipped:
            checks[each.reason, each.takes].append(each.check)
        lines = []
        for (reason, takes), names in checks.items():
            where = ", ".join(takes[:2]) + (f" and {len(takes) - 2} more" if len(takes) > 2 else "")
            where = "every take" if len(takes) == self.counts.get("takes") else where
            lines.append(f"{', '.join(names)}, on {where}: {reason}")
        return lines


def time_at(columns: Columns, row: int) -> float | None:
    t = columns.get(TIME, np.zeros(0))
    time_s = float(t[min(row, len(t) - 1)]) if len(t) else np.nan
    return time_s if np.isfinite(time_s) else None
