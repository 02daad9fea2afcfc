"""Takes the tremor, pauses and overshoots out of a demonstrated path, and paces it evenly."""

import math
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from demoforge_core.geometry.pose_arrays import flatten_all, unflatten_all
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.action import RATE_HZ
from demoforge_generate.algorithms.paths import BRIDGE_RAD_S, EASING_STEPS, resampled
from demoforge_generate.demos.gripper_events import gripper_events

_TREMOR = np.array([1, 4, 8, 10, 8, 4, 1]) / 36
# A turn counts as the motion of a point this far from the hand.
_LEVER_M = 0.1
_OVERSHOOT_M = 0.02
_REVERSAL_M = 0.005
_SLOWEST_M_S, _FASTEST_M_S = 0.08, 0.15
_GRIPPING = 0.003
# The hand rests for these rows before the fingers act, and after they have closed or opened.
_ARRIVING, _CLOSED, _OPENED = 3, 7, 3


def without_tremor(poses: Array) -> Array:
    flat, reach = flatten_all(poses), len(_TREMOR) // 2
    # An odd reflection leaves the two ends where they are.
    padded = np.pad(flat, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    return unflatten_all(sliding_window_view(padded, len(_TREMOR), axis=0) @ _TREMOR)


def cleaned(
    poses: Array, gripper: Array, tolerance_m: float, keeps_reversals: bool, stop: int | None = None
) -> tuple[Array, Array]:
    """Straighten a path to within a tolerance, and keep its timing only while the fingers act.

    Args:
        keeps_reversals: Whether going a little too far and back may be the point, as in a push.
        stop: A row whose pose must really be reached, although easing will round each corner.

    Returns:
        A pose for each step, and the fractional row of `poses` that it stands for.
    """
    flat = flatten_all(poses)
    points = flat * np.repeat([1, 2 * _LEVER_M], [3, 4])
    events = gripper_events(gripper[:, 0])
    acting = np.abs(np.diff(gripper, axis=0)).max(axis=1, initial=0) > _GRIPPING
    rests: dict[int, int] = {}
    for event in events:
        acting[event.start : event.end] = True
        if math.dist(flat[event.start, :3], flat[event.end, :3]) < _OVERSHOOT_M:
            rests |= {event.start: _ARRIVING, event.end: _CLOSED if event.closes else _OPENED}
    if stop is not None and all(abs(stop - row) > EASING_STEPS for row in rests):
        rests[stop] = EASING_STEPS
    fixed = sorted({0, *np.flatnonzero(np.diff(acting)) + 1, *rests, len(poses) - 1})
    corners = [0]
    for first, last in pairwise(fixed):
        between = _corners(points, first, last, tolerance_m)
        corners += (between if keeps_reversals else _without_overshoots(points, between))[1:]
    if keeps_reversals and stop is None:
        legs = np.diff(points[corners], axis=0)
        reverses = (legs[:-1] * legs[1:]).sum(axis=1) < -(_REVERSAL_M**2)
        rests = dict.fromkeys(np.array(corners[1:-1])[reverses].tolist(), EASING_STEPS) | rests
    rows, steps = [0], [0.0]
    for first, last in pairwise(corners):
        if first in rests:
            rows, steps = [*rows, first], [*steps, rests[first]]
        least = last - first if acting[first] else 1e-6
        rows, steps = [*rows, last], [*steps, max(_steps(flat, first, last), least)]
    rows, steps = [*rows, rows[-1]], [*steps, rests.get(rows[-1], 1e-6)]
    reached = np.cumsum(steps)
    places = np.interp(np.arange(math.ceil(reached[-1]) + 1), reached, np.arange(len(rows)))
    return unflatten_all(resampled(flat[rows], places)), np.interp(places, range(len(rows)), rows)


def _steps(flat: Array, first: int, last: int) -> float:
    """Count the steps for a straight piece, at the source's own speed within limits."""
    metres = math.dist(flat[first, :3], flat[last, :3])
    speed = min(max(metres * RATE_HZ / (last - first), _SLOWEST_M_S), _FASTEST_M_S)
    radians = 2 * math.dist(flat[first, 3:], flat[last, 3:])
    return max(metres / speed, radians / BRIDGE_RAD_S) * RATE_HZ


def _corners(points: Array, first: int, last: int, tolerance: float) -> list[int]:
    """Simplify a path by Douglas and Peucker's method."""
    corners, pending = [first], [last]
    while pending:
        start, end = corners[-1], pending[-1]
        offsets, line = points[start : end + 1] - points[start], points[end] - points[start]
        along = (offsets @ line / max(line @ line, 1e-12)).clip(0, 1)
        away = np.linalg.norm(offsets - np.outer(along, line), axis=1)
        if away.max() > tolerance:
            pending.append(start + int(away.argmax()))
        else:
            corners.append(pending.pop())
    return corners


def _without_overshoots(points: Array, corners: list[int]) -> list[int]:
    """Drop each corner at which the path turns back for a short way."""
    kept = corners[:1]
    for corner in corners[1:]:
        while len(kept) > 1:
            there, back = np.diff(points[[*kept[-2:], corner]], axis=0)
            if there @ back >= 0 or min(there @ there, back @ back) > _OVERSHOOT_M**2:
                break
            kept.pop()
        kept.append(corner)
    return kept
