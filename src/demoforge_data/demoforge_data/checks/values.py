"""Checks of the numbers in a take's tables."""

from collections.abc import Iterator

import numpy as np

from demoforge_data.checks.findings import Issue, Subject
from demoforge_data.vectors.layout import TIME, Columns


def unequal_columns(subject: Subject) -> Iterator[Issue]:
    for name, columns in subject.tables.items():
        lengths = {column: len(values) for column, values in columns.items()}
        if len(set(lengths.values())) > 1:
            short, long = (
                min(lengths, key=lengths.__getitem__),
                max(lengths, key=lengths.__getitem__),
            )
            message = f"{short} has {lengths[short]} rows and {long} has {lengths[long]}"
            yield Issue(message, name, time_at(columns, lengths[short]))


def non_finite(subject: Subject) -> Iterator[Issue]:
    for name, columns in subject.tables.items():
        # One pass over the whole table, since nearly every table is sound.
        if not columns or np.isfinite(np.concatenate(list(columns.values()))).all():
            continue
        for column, values in columns.items():
            if len(bad := np.flatnonzero(~np.isfinite(values))):
                message = f"{len(bad)} value(s) are not finite, the first being {values[bad[0]]}"
                yield Issue(message, f"{name}/{column}", time_at(columns, bad[0]))


def declared_counts(subject: Subject) -> Iterator[Issue]:
    for name, declared in subject.take.meta.recorder_counts.items():
        rows = len(subject.tables.get(name, {}).get(TIME, ()))
        if rows != declared:
            yield Issue(f"sim_meta declares {declared} rows but there are {rows}", name)


def time_at(columns: Columns, row: int) -> float | None:
    t = columns.get(TIME, np.zeros(0))
    time_s = float(t[min(row, len(t) - 1)]) if len(t) else np.nan
    return time_s if np.isfinite(time_s) else None
