"""Measures how far each take's path is from those of its peers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_data.measures.definitions import TakeMeasures
from demoforge_data.measures.take import MeasuredTake

_NEAREST, _FEWEST = 5, 2
_BLOCK = 256
# A path from further away is damage, and would swamp the others' distances in rounding.
_FARTHEST_M = 1e4


def with_peer_distances(takes: Mapping[str, MeasuredTake]) -> dict[str, TakeMeasures]:
    """Complete the measures of all of a dataset's takes.

    The distance between two takes is the RMS of those between like points of their paths. A take
    gets the median over its nearest peers, so that a task may be done in several ways, and two
    like strays cannot vouch for each other.
    """
    rigs = defaultdict[tuple[str, ...], dict[str, Array]](dict)
    for name, take in takes.items():
        if take.path is not None and np.abs(take.path).max() < _FARTHEST_M:
            rigs[take.rig][name] = take.path
    found = {name: take.measures for name, take in takes.items()}
    for paths in rigs.values():
        kept = np.array([takes[name].kept for name in paths])
        for name, distance in zip(
            paths, _distances(np.array([*paths.values()]), kept), strict=True
        ):
            found[name] = replace(found[name], peer_distance=distance)
    return found


def _distances(paths: Array, kept: Array) -> Iterator[float | None]:
    flat = paths.reshape(len(paths), -1)
    lengths, nearest = (flat**2).sum(axis=1), min(_NEAREST, len(flat))
    for first in range(0, len(flat), _BLOCK):
        rows = np.arange(first, min(first + _BLOCK, len(flat)))
        squares = lengths[rows, None] + np.where(kept, lengths, np.inf) - 2 * flat[rows] @ flat.T
        squares[rows - first, rows] = np.inf
        closest = np.sort(np.partition(squares, nearest - 1)[:, :nearest])
        for each in np.sqrt(closest.clip(0) / paths.shape[1]):
            count = int(np.isfinite(each).sum())
            median = (each[(count - 1) // 2] + each[count // 2]) / 2
            yield round(float(median), 6) if count >= _FEWEST else None
