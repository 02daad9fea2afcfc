"""Shapes a hand's path: bridges, noise and timing."""

import math

import numpy as np

from demoforge_core.geometry.pose_arrays import (
    angles_between,
    flatten_all,
    make_poses,
    rotation_matrices,
    unflatten_all,
)
from demoforge_core.geometry.poses import Array, Pose, rotation_vector
from demoforge_core.streams.action import RATE_HZ

# A little under the 0.16 that a bridge keeps to, since the hand curves between two samples.
BRIDGE_M_S = 0.158
BRIDGE_RAD_S = 0.8
EASING_STEPS = 9
"""A change of velocity is spread over this many steps."""

# Bridges are solved, and checked for collisions, this far apart.
_SAMPLE_M, _SAMPLE_RAD = 0.02, 0.12
# Noise is given as a share of a full delta action, which is this in robosuite.
_UNIT_M, _UNIT_RAD = 0.05, 0.5
_NOISE_STEPS = 10


def bridge(start: Pose, goal: Pose, rise: float | None = None, long_way: bool = False) -> Array:
    """Sample a way between two poses, both included. It arches over the straight line.

    Args:
        rise: Go straight up, to this far above the higher of the two, and then across and down.
        long_way: Turn the other way round, as a joint's limit may demand.
    """
    shift = goal[:3, 3] - start[:3, 3]
    turn = rotation_vector(goal[:3, :3] @ start[:3, :3].T)
    if long_way:
        turn *= 1 - math.tau / max(math.hypot(*turn), 1e-9)
    count = max(math.hypot(*shift) / _SAMPLE_M, math.hypot(*turn) / _SAMPLE_RAD, 1)
    shares = np.linspace(0, 1, math.ceil(count) + 1)
    if rise is None:
        heights = shift[2] * (1 - (1 - shares) ** 2 if shift[2] > 0 else shares**2)
    else:
        top = max(shift[2], 0) + rise
        up = np.linspace(0, top, math.ceil(top / _SAMPLE_M), endpoint=False)
        down = np.linspace(shift[2], top, math.ceil((top - shift[2]) / _SAMPLE_M), endpoint=False)
        heights = np.concatenate([up, np.full(len(shares), top), down[::-1]])
        shares = np.pad(shares, (len(up), len(down)), "edge")
    rotations = rotation_matrices(np.outer(shares, turn)) @ start[:3, :3]
    offsets = np.column_stack([np.outer(shares, shift[:2]), heights])
    return make_poses(start[:3, 3] + offsets, rotations)


def shaken(poses: Array, noise: float, rng: np.random.Generator) -> Array:
    """Add noise that wanders from zero. A stiff servo would follow white noise as it is."""
    if not noise:
        return poses
    knots = rng.normal(0, noise, (len(poses) // _NOISE_STEPS + 2, 6))
    knots[0] = 0
    wander = resampled(knots, np.arange(len(poses)) / _NOISE_STEPS)
    rotations = rotation_matrices(_UNIT_RAD * wander[:, 3:]) @ poses[:, :3, :3]
    return make_poses(poses[:, :3, 3] + _UNIT_M * wander[:, :3], rotations)


def slowed_rows(actions: Array, previous: Array, max_speeds: Array | float) -> Array:
    """Slow a path just where a column would change too fast, and give the row for each step.

    The rows are fractional, and -1 is `previous`.
    """
    path = np.vstack([previous, actions])
    needed = (np.abs(np.diff(path, axis=0)) / max_speeds).max(axis=1) * RATE_HZ
    reached = np.concatenate([[0], np.cumsum(np.where(needed > 1 + 1e-9, needed, 1))])
    # Counted from the end, so the rows after the last slow place stay as they were.
    steps = reached[-1] - np.arange(math.ceil(reached[-1]))[::-1]
    return np.asarray(np.interp(steps, reached, np.arange(-1, len(actions))))


def within_speed(actions: Array, previous: Array, max_speeds: Array) -> Array:
    """Slow a path just where a column would change too fast."""
    rows = slowed_rows(actions, previous, max_speeds)
    if len(rows) == len(actions):
        return actions
    return resampled(np.vstack([previous, actions]), rows + 1)


def subdivided(corners: Array, longest: float) -> Array:
    """Subdivide a path, so that no column changes by more than `longest` from row to row."""
    parts = np.ceil(np.abs(np.diff(corners, axis=0)).max(axis=1) / longest).clip(min=1)
    reached = np.concatenate([[0], np.cumsum(parts)])
    places = np.interp(np.arange(reached[-1] + 1), reached, np.arange(len(corners)))
    return resampled(corners, places)


def paced(
    joints: Array, hands: Array, max_speed: float, least_steps: int = 0, pace: float = 1.0
) -> Array:
    """Give a row for each step after a path's first, at a bridge's speed or that joint speed.

    Args:
        pace: The share of a bridge's speed at which this arm's hand travels.
    """
    turning = np.abs(np.diff(joints, axis=0)).max(axis=1) / max_speed
    seconds = np.maximum(_seconds(hands, pace), turning)
    return _each_step(joints, seconds, least_steps)


def paced_poses(poses: Array, lever_m: float) -> Array:
    """Give a pose for each step after the first, at a bridge's pace for a point that far off."""
    swing = angles_between(poses[1:], poses[:-1]) * lever_m / BRIDGE_M_S
    return unflatten_all(_each_step(flatten_all(poses), _seconds(poses) + swing))


def _seconds(hands: Array, pace: float = 1.0) -> Array:
    metres = np.linalg.norm(np.diff(hands[:, :3, 3], axis=0), axis=1)
    radians = angles_between(hands[1:], hands[:-1])
    return np.asarray(np.maximum(metres / (pace * BRIDGE_M_S), radians / BRIDGE_RAD_S))


def _each_step(rows: Array, seconds: Array, least_steps: int = 0) -> Array:
    reached = np.concatenate([[0], np.cumsum(seconds)])
    steps = max(math.ceil(reached[-1] * RATE_HZ), least_steps, 1)
    times = np.linspace(0, reached[-1], steps + 1)[1:]
    return resampled(rows, np.interp(times, reached, np.arange(len(rows))))


def eased(rows: Array, previous: Array, steps: int = EASING_STEPS) -> Array:
    """Average a path over that many steps, so that it runs from rest to rest with round corners.

    It lags by half of them, and is one short of them longer.
    """
    padded = np.vstack([np.tile(previous, (steps, 1)), rows, np.tile(rows[-1], (steps - 1, 1))])
    sums = np.cumsum(padded - rows[-1], axis=0)
    return np.asarray(rows[-1] + (sums[steps:] - sums[:-steps]) / steps)


def resampled(rows: Array, places: Array) -> Array:
    """Interpolate between rows, at fractional row numbers."""
    before = places.astype(int)
    after = np.minimum(before + 1, len(rows) - 1)
    return np.asarray(rows[before] + (places - before)[:, None] * (rows[after] - rows[before]))
