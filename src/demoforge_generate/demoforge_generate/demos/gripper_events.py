"""The moments at which a demonstration closes or opens its gripper."""

from typing import NamedTuple

import numpy as np

from demoforge_core.geometry.poses import Array

_CHANGING = 0.003
_DECISIVE = 0.15
_HESITATION_ROWS = 3
# Fingers need about this long, however suddenly they are commanded.
_LEAST_ROWS = 12


class GripperEvent(NamedTuple):
    start: int
    """The last row before the command changes."""
    end: int
    """The row by which the fingers have had time to follow."""
    closes: bool


def gripper_events(command: Array) -> list[GripperEvent]:
    """Find each closing and opening, in order, from a command for each row."""
    steps = np.diff(command)
    runs: list[list[int]] = []
    for row in np.flatnonzero(np.abs(steps) > _CHANGING).tolist():
        if runs and row - runs[-1][1] <= _HESITATION_ROWS and steps[row] * steps[runs[-1][0]] > 0:
            runs[-1][1] = row + 1
        else:
            runs.append([row, row + 1])
    runs = [run for run in runs if abs(command[run[1]] - command[run[0]]) > _DECISIVE]
    limits = [*(start for start, _ in runs[1:]), len(command) - 1]
    return [
        GripperEvent(start, min(max(end, start + _LEAST_ROWS), limit), bool(steps[start] > 0))
        for (start, end), limit in zip(runs, limits, strict=False)
    ]
