"""Counts re-grasps from one take alone, so that it works even where most takes have one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import dist

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import interpolate
from demoforge_core.task.objects import owner_of
from demoforge_data.measures.tracks import ArmTrack
from demoforge_data.take.contents import Take

# A closing or an opening is a swing of this much of the travel, and of the command's own range.
_LEAST_SWING, _SHARE_OF_RANGE = 0.15, 0.4
_EMPTY = 0.85
"""Fingers that close further than this may hold nothing."""
_FIRST_MOVE_M = 0.015
_NOWHERE_M = 0.05
_SAME_PLACE_M = 0.03
_NEARBY_M = 0.1


@dataclass(frozen=True)
class _Hold:
    """The time from a closing of the gripper to its next opening."""

    path: Array
    """The tool's positions."""
    closure: float | None
    """How far the fingers got."""
    shut_at: Array
    """Where the tool was when they got there."""
    carried: frozenset[str]
    """The objects and parts that moved off with the tool."""

    @property
    def went_nowhere(self) -> bool:
        return bool(np.linalg.norm(self.path - self.path[0], axis=1).max() < _NOWHERE_M)


def count_regrasps(take: Take, t: Array, track: ArmTrack) -> int | None:
    """Count an arm's closings that try the one before again. None if that cannot be told."""
    if track.grip_command is not None:
        signal = track.grip_command[:, 0]
        swing = max(_LEAST_SWING, _SHARE_OF_RANGE * float(np.ptp(signal)))
    elif track.grip_position is not None:
        signal, swing = track.grip_position[:, 0], _LEAST_SWING
    else:
        return None
    spans = list(_closed_spans(signal, swing))
    if len(spans) < 2:
        return 0
    if track.position is None:
        return None
    holds = [_hold(take, t, track.position, track.grip_position, rows) for rows in spans]
    return sum(_is_tried_again(hold, holds[n + 1 :]) for n, hold in enumerate(holds[:-1]))


def _closed_spans(signal: Array, swing: float) -> Iterator[slice]:
    start, extreme = None, float(signal[0])
    for row, value in enumerate(signal.tolist()):
        if start is None:
            extreme = min(extreme, value)
            if value > extreme + swing:
                start, extreme = row, value
        else:
            extreme = max(extreme, value)
            if value < extreme - swing:
                yield slice(start, row)
                start, extreme = None, value
    if start is not None:
        yield slice(start, len(signal))


def _hold(take: Take, t: Array, positions: Array, closures: Array | None, rows: slice) -> _Hold:
    path, closure, shut_row = positions[rows], None, 0
    if closures is not None:
        fingers = closures[rows, 0]
        closure = float(fingers.max())
        shut_row = int(np.argmax(fingers > closure - 0.05))
    return _Hold(path, closure, path[shut_row], _carried(take, t[rows], path))


def _carried(take: Take, t: Array, path: Array) -> frozenset[str]:
    moved = np.flatnonzero(np.linalg.norm(path - path[0], axis=1) > _FIRST_MOVE_M)
    if not len(moved):
        return frozenset()
    shift, names = path[moved[0]] - path[0], set()
    for name, poses in take.objects.items():
        before, after = interpolate(t[[0, moved[0]]], poses.t, poses.values[:, :3])
        if dist(after - before, shift) < np.linalg.norm(shift) / 2:
            names.add(name)
    return frozenset(names)


def _is_tried_again(hold: _Hold, later: Sequence[_Hold]) -> bool:
    following = later[0]
    closes_at = following.path[0]
    is_retry = hold.went_nowhere and dist(hold.path[0], closes_at) < _NEARBY_M
    if hold.carried and following.carried:
        # A drawer's handle is rightly gripped twice: to open it, and to close it.
        is_loose = any(owner_of(name) == name for name in hold.carried)
        return hold.carried == following.carried and (is_loose or is_retry)
    if is_retry or dist(hold.path[-1], closes_at) < _SAME_PLACE_M:
        return True
    # What slips out lands below where it did, unless the fingers were empty all along.
    is_back = dist(hold.path[0], closes_at) < _NEARBY_M
    is_below = dist(hold.shut_at[:2], closes_at[:2]) < _NEARBY_M
    return _ended_empty(hold, later) and (is_back or is_below)


def _ended_empty(hold: _Hold, later: Sequence[_Hold]) -> bool:
    """Tell whether the fingers shut. Something thin does that too, but then in every hold."""
    closures = [each.closure for each in later if each.closure is not None]
    return hold.closure is not None and hold.closure > max(_EMPTY, min(closures) + 0.05)
