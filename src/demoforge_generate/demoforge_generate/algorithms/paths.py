"""Shapes a hand's path: bridges, noise and timing."""

import math

import numpy as np

from demoforge_core.geometry.pose_arrays import angles_between, make_poses, rotation_matrices
from demoforge_core.geometry.poses import Array, Pose, rotation_vector
from demoforge_core.streams.action import RATE_HZ

_BRIDGE_M_S = 0.16
_BRIDGE_RAD_S = 0.8
# Noise is given as a share of a full delta action, which is this in robosuite.
_UNIT_M, _UNIT_RAD = 0.05, 0.5
_NOISE_STEPS = 10
_RAMP_STEPS = 8


def bridge(start: Pose, goal: Pose, min_steps: int) -> Array:
    """Interpolate between two poses at a demonstrator's pace, arching over the straight line."""
    shift = goal[:3, 3] - start[:3, 3]
    turn = rotation_vector(goal[:3, :3] @ start[:3, :3].T)
    seconds = max(math.hypot(*shift) / _BRIDGE_M_S, math.hypot(*turn) / _BRIDGE_RAD_S)
    steps = max(min_steps, math.ceil(seconds * RATE_HZ) - 1)
    shares = np.arange(1, steps + 1) / (steps + 1)
    across = np.outer(shares, (1, 1, 1))
    across[:, 2] = 1 - (1 - shares) ** 2 if shift[2] > 0 else shares**2
    rotations = rotation_matrices(np.outer(shares, turn)) @ start[:3, :3]
    return make_poses(start[:3, 3] + across * shift, rotations)


def shaken(poses: Array, noise: float, rng: np.random.Generator) -> Array:
    """Add noise that wanders from zero. A stiff servo would follow white noise as it is."""
    if not noise:
        return poses
    knots = rng.normal(0, noise, (len(poses) // _NOISE_STEPS + 2, 6))
    knots[0] = 0
    wander = _resampled(knots, np.arange(len(poses)) / _NOISE_STEPS)
    rotations = rotation_matrices(_UNIT_RAD * wander[:, 3:]) @ poses[:, :3, :3]
    return make_poses(poses[:, :3, 3] + _UNIT_M * wander[:, :3], rotations)


def within_speed(actions: Array, previous: Array, max_speeds: Array) -> Array:
    """Slow a path just where a column would change too fast."""
    path = np.vstack([previous, actions])
    needed = (np.abs(np.diff(path, axis=0)) / max_speeds).max(axis=1) * RATE_HZ
    if needed.max() <= 1:
        return actions
    reached = np.concatenate([[0], np.cumsum(np.maximum(needed, 1))])
    # Counted from the end, so the rows after the last slow place stay as they were.
    steps = reached[-1] - np.arange(math.ceil(reached[-1]))[::-1]
    return _resampled(path, np.interp(steps, reached, np.arange(len(path))))


def subdivided(corners: Array, longest: float) -> Array:
    """Subdivide a path, so that no column changes by more than `longest` from row to row."""
    parts = np.ceil(np.abs(np.diff(corners, axis=0)).max(axis=1) / longest).clip(min=1)
    reached = np.concatenate([[0], np.cumsum(parts)])
    places = np.interp(np.arange(reached[-1] + 1), reached, np.arange(len(corners)))
    return _resampled(corners, places)


def paced(joints: Array, hands: Array, max_speed: float) -> Array:
    """Time a fine path from rest to rest, within that joint speed and a bridge's pace."""
    seconds = np.max(
        [
            np.abs(np.diff(joints, axis=0)).max(axis=1) / max_speed,
            np.linalg.norm(np.diff(hands[:, :3, 3], axis=0), axis=1) / _BRIDGE_M_S,
            angles_between(hands[1:], hands[:-1]) / _BRIDGE_RAD_S,
        ],
        axis=0,
    )
    reached = np.concatenate([[0], np.cumsum(seconds)])
    speeds = np.convolve(np.ones(math.ceil(reached[-1] * RATE_HZ) or 1), np.ones(_RAMP_STEPS))
    steps = np.cumsum(speeds) / speeds.sum() * reached[-1]
    return _resampled(joints, np.interp(steps, reached, np.arange(len(joints))))


def _resampled(rows: Array, places: Array) -> Array:
    before = np.minimum(places.astype(int), len(rows) - 2)
    return np.asarray(rows[before] + (places - before)[:, None] * np.diff(rows, axis=0)[before])
