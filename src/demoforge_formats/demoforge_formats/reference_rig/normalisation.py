"""Rids a take of the quirks of the reference rig's recorder."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from demoforge_core.config.base import as_name
from demoforge_data.take.contents import Take
from demoforge_data.take.vectors import StoredTake, layout
from demoforge_data.take.vectors.layout import STAMP, TIME
from demoforge_data.video.variable_rate import frame_rate
from demoforge_formats.reference_rig.clock import at_sample_times

_DERIVED = (layout.SYNCHRONIZED, layout.FRAME_CAPTURE)
# The rig stores this problem as prose alone, with no code.
_PLAYS_FAST = re.compile(r"captured at .* is stamped")
_STALE_M = 0.01


def normalise(recorded: StoredTake, shifted: Iterable[str]) -> Take:
    """Move its rows to their sample times, and correct what its meta says wrongly."""
    even = recorded.even()
    tables = {name: table for name, table in even.tables.items() if name not in _DERIVED}
    take = _with_extras(at_sample_times(replace(even, tables=tables), set(shifted)))
    meta, rates = take.meta, [float(frame_rate(frames)) for frames in take.cameras.values()]
    stale = any(
        np.linalg.norm(take.objects[name].values[0, :2] - position[:2]) > _STALE_M
        for name, position in recorded.placed.items()
        if name in take.objects
    )
    mended = {
        "problems": tuple(text for text in meta.problems if not _PLAYS_FAST.search(text)),
        "camera_fps": round(float(np.mean(rates)), 2) if rates and meta.camera_fps else None,
        "layout_seed": None if stale else meta.layout_seed,
    }
    return replace(take, meta=meta.model_copy(update=mended))


def _with_extras(stored: StoredTake) -> Take:
    """Make the take, with a channel for the groups and columns that no stream holds."""
    tables = dict(stored.tables)
    control = layout.ARM_GROUPS["control"].name
    # Only the EEF controller reports on its IK, so in joint mode those columns are blank.
    if any(np.isnan(values).any() for values in tables.get(control, {}).values()):
        known = {name: v for name, v in tables.pop(control).items() if not np.isnan(v).any()}
        tables[layout.CHANNELS + control] = known
    held = StoredTake.of(replace(stored, tables=tables).take()).tables
    for name, table in list(tables.items()):
        extra = {
            as_name(column): values
            for column, values in table.items()
            if column not in (TIME, STAMP, *held.get(name, ()))
        }
        if extra:
            tables[layout.CHANNELS + as_name(name)] = {TIME: table[TIME]} | extra
    return replace(stored, tables=tables).take()
