"""Fewer triangles for the same shape, by collapsing edges whose quadric error is small.

The libraries with a fitting licence aim for a count, and so shred small parts and open rims. This
aims for a distance. A vertex only ever moves onto another, so the result is new faces over the old
vertices. Each round collapses many edges that do not touch.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_sim.rendering.array_cache import cached_arrays

Faces: TypeAlias = NDArray[np.intp]

_METHOD = 1
"""Count it up with any change to the results."""
_MAX_ROUNDS = 80
_RIM_WEIGHT = 10.0
_MIN_COSINE = 0.3
_NEXT, _PREVIOUS = [1, 2, 0], [2, 0, 1]


def decimate(vertices: Array, faces: Faces, tolerance: float) -> Faces:
    """Give fewer faces for a mesh, over the same vertices.

    `tolerance` is the root mean square distance by which a patch of surface may move.

    A robot takes seconds, so results are kept in the user's cache, if that can be written.
    """
    vertices, faces = np.asarray(vertices, float), np.asarray(faces, np.intp)

    def compute() -> list[Faces]:
        points, first, welded = np.unique(vertices, axis=0, return_index=True, return_inverse=True)
        return [first[collapse(points, welded.reshape(-1)[faces], tolerance)[0]]]

    return cached_arrays(f"{_METHOD} {tolerance}", [vertices, faces], compute)[0]


def collapse(
    vertices: Array,
    faces: Faces,
    tolerance: float,
    pinned: NDArray[np.bool_] | None = None,
    longest: float = math.inf,
) -> tuple[Faces, Faces]:
    """Decimate a mesh of which no two vertices are in one place.

    Args:
        pinned: Marks the vertices that may not move.
        longest: With `pinned`, how far any other may move at one time.

    Returns:
        The new faces, and the number that each had before its corners moved.
    """
    points = np.column_stack([vertices, np.ones(len(vertices))])
    kept = np.flatnonzero(_is_proper(faces))
    faces = faces[kept]
    quadrics, weights = _quadrics(points, faces)
    count, folding = len(points), np.zeros(0, np.intp)
    for _ in range(_MAX_ROUNDS):
        ends = faces.ravel(), faces[:, _NEXT].ravel()
        edges = np.setdiff1d(
            np.append(ends[0] * count + ends[1], ends[1] * count + ends[0]), folding
        )
        source, target = np.divmod(edges, count)
        there = points[target]
        errors = np.einsum("ei,ei->e", np.einsum("eij,ej->ei", quadrics[source], there), there)
        costs = errors / np.maximum(weights[source], 1e-30)
        if pinned is not None:
            is_long = np.linalg.norm(there - points[source], axis=1) > longest
            costs[pinned[source] | is_long] = np.inf
        cheap = np.flatnonzero(costs < tolerance**2)
        if len(cheap) <= len(faces) // 50:
            break
        cheap = cheap[np.argsort(costs[cheap], kind="stable")]
        movers, best = np.unique(source[cheap], return_index=True)
        goals = np.arange(count)
        goals[movers] = target[cheap[best]]
        stuck = _folding(points[:, :3], faces, goals)
        folding = np.append(folding, stuck * count + goals[stuck])
        ranks = np.full(count, np.inf)
        ranks[movers], ranks[stuck] = best, np.inf
        moving = _apart(faces, ranks)
        np.add.at(quadrics, goals[moving], quadrics[moving])
        np.add.at(weights, goals[moving], weights[moving])
        faces = np.where(moving, goals, np.arange(count))[faces]
        is_proper = _is_proper(faces)
        faces, kept = faces[is_proper], kept[is_proper]
    return faces, kept


def face_normals(corners: Array) -> Array:
    """Give each face's normal, as long as twice its area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _is_proper(faces: Faces) -> NDArray[np.bool_]:
    return np.asarray((faces != faces[:, _NEXT]).all(axis=1))


def _quadrics(points: Array, faces: Faces) -> tuple[Array, Array]:
    """Sum the quadrics of the planes around each vertex, by area, and their weights.

    A plane stands upright on each edge of a rim.
    """
    quadrics, weights = np.zeros((len(points), 4, 4)), np.zeros(len(points))

    def add(owners: Faces, normals: Array, shares: Array) -> None:
        unit = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
        planes = np.column_stack([unit, -(unit * points[owners[:, 0], :3]).sum(axis=1)])
        for column in owners.T:
            np.add.at(quadrics, column, np.einsum("f,fi,fj->fij", shares, planes, planes))
            np.add.at(weights, column, shares)

    normals = face_normals(points[faces, :3])
    add(faces, normals, np.linalg.norm(normals, axis=1))
    edges = np.stack([faces, faces[:, _NEXT]], axis=2).reshape(-1, 2)
    rim = ~np.isin(edges @ (len(points), 1), edges @ (1, len(points)))
    along = points[edges[rim, 1], :3] - points[edges[rim, 0], :3]
    upright = np.cross(along, np.repeat(normals, 3, axis=0)[rim])
    add(edges[rim], upright, _RIM_WEIGHT * (along**2).sum(axis=1))
    return quadrics, weights


def _folding(points: Array, faces: Faces, goals: Faces) -> Faces:
    """Find the vertices whose move would turn a face over."""
    corner, after, before = (faces[:, order].ravel() for order in ([0, 1, 2], _NEXT, _PREVIOUS))
    goal = goals[corner]
    kept = (goal != corner) & (goal != after) & (goal != before)
    corner, pivot = corner[kept], points[after[kept]]
    far_side = points[before[kept]] - pivot
    old, new = (np.cross(far_side, points[tip] - pivot) for tip in (corner, goal[kept]))
    lengths = np.linalg.norm(old, axis=1) * np.linalg.norm(new, axis=1)
    return np.unique(corner[(old * new).sum(axis=1) < _MIN_COSINE * lengths])


def _apart(faces: Faces, ranks: Array) -> NDArray[np.bool_]:
    """Choose vertices of low rank, of which no two share a face."""
    chosen = np.zeros(len(ranks), bool)
    for _ in range(4):
        lowest = np.full(len(ranks), np.inf)
        np.minimum.at(lowest, faces.ravel(), np.repeat(ranks[faces].min(axis=1), 3))
        chosen |= (ranks == lowest) & np.isfinite(ranks)
        ranks[faces[chosen[faces].any(axis=1)]] = np.inf
    return chosen
