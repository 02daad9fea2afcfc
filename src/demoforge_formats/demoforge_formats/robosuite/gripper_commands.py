"""Reads what each gripper was told from robosuite's actions."""

import numpy as np

from demoforge_core.geometry.poses import Array

_MOVES = 0.05
"""The share of its travel by which a gripper must move, to show which column drives it."""


def gripper_commands(actions: Array | None, arm: int, arms: int, closure: Array) -> Array:
    """Give a command for each state: 0 for open and 1 for closed.

    A person's gripper column holds only -1 and 1. Where that does not single it out, it is the
    last of the arm's share of the columns, or another of -1 and 1 that the fingers follow better.

    Args:
        arm: Which of the `arms` it is, from 0.
        closure: How far the fingers are closed in each state.
    """
    if actions is None:
        return _held(np.diff(closure, append=closure[-1]).round(2))
    columns = actions[np.minimum(np.arange(len(closure)), len(actions) - 1)].T
    switches = [_held(column) for column in columns if np.isin(column, (-1, 1)).all()]
    if len(switches) == arms:
        return switches[arm]
    usual = _held(columns[(arm + 1) * len(columns) // arms - 1])
    if np.ptp(closure) < _MOVES:
        return usual
    return max([usual, *switches], key=lambda command: _agreement(command, closure))


def _held(signs: Array) -> Array:
    """robosuite closes on any positive number, opens on any negative one, and holds on zero."""
    latest = np.maximum.accumulate(np.where(signs != 0, np.arange(len(signs)), 0))
    return np.asarray(signs[latest] > 0, float)


def _agreement(command: Array, closure: Array) -> float:
    """Correlate a command with the fingers' position. One that never changes has none."""
    return float(np.corrcoef(command, closure)[0, 1]) if np.ptp(command) else 0.0
