"""Reads what each gripper was told from robosuite's actions."""

import numpy as np

from demoforge_core.geometry.poses import Array

_MOVES = 0.05
"""The share of its travel by which a gripper must move, to show which column drives it."""
_LEAST_AGREEMENT = 0.3


def gripper_commands(actions: Array | None, arm: int, arms: int, closure: Array) -> Array:
    """Give a command for each state: 0 for open and 1 for closed.

    Actions list the arms in turn, each with its gripper last. Where a base or a torso has columns
    too, the gripper's is the one that its fingers follow.

    Args:
        arm: Which of the `arms` it is, from 0.
        closure: How far the fingers are closed in each state.
    """
    if actions is None:
        return _held(np.diff(closure, append=closure[-1]).round(2))
    rows = np.minimum(np.arange(len(closure)), len(actions) - 1)
    commands = [_held(column) for column in actions[rows].T]
    usual = (arm + 1) * len(commands) // arms - 1
    if np.ptp(closure) > _MOVES:
        agreement = [_agreement(command, closure) for command in commands]
        if agreement[usual] < _LEAST_AGREEMENT <= max(agreement):
            switches = [n for n, column in enumerate(actions.T) if np.isin(column, (-1, 1)).all()]
            return commands[max(switches, key=agreement.__getitem__, default=usual)]
    return commands[usual]


def _held(signs: Array) -> Array:
    """robosuite closes on any positive number, opens on any negative one, and holds on zero."""
    latest = np.maximum.accumulate(np.where(signs != 0, np.arange(len(signs)), 0))
    return np.asarray(signs[latest] > 0, float)


def _agreement(command: Array, closure: Array) -> float:
    """Correlate a command with the fingers' position. One that never changes has none."""
    return float(np.corrcoef(command, closure)[0, 1]) if np.ptp(command) else 0.0
