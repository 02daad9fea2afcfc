"""Checks of when a take's rows were sampled."""

from collections.abc import Iterator

import numpy as np

from demoforge_data.checks.findings import Issue, Subject
from demoforge_data.checks.values import time_at
from demoforge_data.vectors.layout import ARM_GROUPS, FRAME_CAPTURE, TIME

_MAX_GAP_PERIODS = 1.9
_MAX_LEADER_GAP_S = 0.5
# Their rows come when something happens, not at a rate.
_IRREGULAR = (FRAME_CAPTURE, ARM_GROUPS["servo_inputs"].name)


def time_backwards(subject: Subject) -> Iterator[Issue]:
    for name, columns in subject.tables.items():
        steps = np.diff(columns.get(TIME, ()))
        if len(back := np.flatnonzero(steps < 0)):
            message = f"time runs backwards by {-steps[back[0]] * 1000:.1f} ms"
            yield Issue(message, name, time_at(columns, back[0]))


def gaps(subject: Subject) -> Iterator[Issue]:
    for name, columns in subject.tables.items():
        steps = np.diff(columns.get(TIME, ()))
        if name.endswith(_IRREGULAR) or not len(steps):
            continue
        is_leader = name.endswith(ARM_GROUPS["leader"].name)
        limit = _MAX_LEADER_GAP_S if is_leader else _MAX_GAP_PERIODS * np.median(steps)
        if count := np.count_nonzero(steps > limit):
            worst = int(np.nanargmax(steps))
            message = f"{count} gap(s), the longest of {steps[worst] * 1000:.0f} ms"
            yield Issue(message, name, time_at(columns, worst))
