"""Puts stamped samples on a take's own clock."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.samples import NS
from demoforge_core.streams.series import Stream
from demoforge_data.take.capture.samples import Series


@dataclass(frozen=True)
class Rows(Stream):
    """A series' fields by name, with times that are negative in the pre-roll."""

    stamp: Array
    fields: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def rows(self, index: Any) -> "Rows":
        fields = {name: a if a is None else a[index] for name, a in self.fields.items()}
        return Rows(self.t[index], self.stamp[index], fields)


@dataclass(frozen=True)
class Timeline:
    start_ns: int
    end_ns: int

    @property
    def duration_s(self) -> float:
        return (self.end_ns - self.start_ns) / NS

    def around(self, series: Series) -> Rows:
        """Give a series' rows up to the end, with the pre-roll that says what held at the start."""
        stamps, fields = series.arrays()
        return Rows((stamps - self.start_ns) / NS, stamps / NS, fields).rows(stamps <= self.end_ns)

    def within(self, series: Series) -> Rows:
        rows = self.around(series)
        return rows.rows(np.flatnonzero(rows.t >= 0))
