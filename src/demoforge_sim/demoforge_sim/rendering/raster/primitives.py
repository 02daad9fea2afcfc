"""Triangles for primitives and height fields, with corners and textures as MuJoCo has them."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_sim.rendering.raster.meshes import Mesh, Shape, creased

_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_QUAD = np.array([(0, 1, 2), (0, 2, 3)])
_SLICES_AND_STACKS = (28, 16), (14, 8), (8, 4)


def plane() -> Shape:
    """Make a square that is seen from both sides, and lit as from above."""
    vertices = np.column_stack([_SQUARE, np.zeros(4)])
    faces = np.vstack([_QUAD, _QUAD[:, ::-1]])
    return [Mesh.of(vertices, faces, np.tile((0.0, 0.0, 1.0), (4, 3, 1)), _as_uvs(_SQUARE[faces]))]


def box(inside_out: bool = False) -> Shape:
    top = np.column_stack([_SQUARE, np.ones(4)])[_QUAD]
    ends = np.vstack([top, -top[:, ::-1]])
    corners = np.vstack([np.roll(ends, turn, axis=2) for turn in range(3)])
    corners = corners[:, ::-1] if inside_out else corners
    # The faces across z come first, then those across x and y.
    flat = np.vstack([corners[:4, :, :2], corners[4:8, :, 1:], corners[8:, :, ::2]])
    vertices, faces = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    return [creased(vertices, faces.reshape(-1, 3), _as_uvs(flat))]


def sphere() -> Shape:
    levels = []
    for slices, stacks in _SLICES_AND_STACKS:
        arc = _arc(-math.pi / 2, stacks)
        levels.append(_turned(arc, arc, np.linspace(1, 0, stacks + 1), slices))
    return levels


def capsule(half_length: float) -> Shape:
    """Make a capsule of radius 1. Its texture covers each end, and the middle."""
    levels = []
    for slices, stacks in _SLICES_AND_STACKS:
        upper, cap = _arc(0, stacks // 2), np.linspace(1, 0, stacks // 2 + 1)
        normals = np.vstack([upper[::-1] * (1, -1), (1, 0), (1, 0), upper])
        outline = normals.copy()
        outline[:, 1] += np.repeat([-half_length, half_length], len(normals) // 2)
        levels.append(_turned(outline, normals, np.array([*cap, 1, 0, *cap]), slices))
    return levels


def cylinder() -> Shape:
    outline = np.array([(0, -1), (1, -1), (1, -1), (1, 1), (1, 1), (0, 1)], float)
    normals = np.array([(0, -1), (0, -1), (1, 0), (1, 0), (0, 1), (0, 1)], float)
    vs = np.repeat([1.0, 0.0], 3)
    levels = [_turned(outline, normals, vs, slices) for slices, _ in _SLICES_AND_STACKS]
    for vertices, faces, corners, _ in levels:
        on_an_end = corners["normals"][:, 2] != 0
        corners["uvs"][on_an_end] = (vertices[faces[on_an_end], :2].reshape(-1, 6) + 1) / 2
    return levels


def height_field(model: Any, number: int) -> Shape:
    """Make a terrain with its walls and base, in metres."""
    half_x, half_y, top, base = model.hfield_size[number]
    rows, columns = model.hfield_nrow[number], model.hfield_ncol[number]
    heights = model.hfield_data[model.hfield_adr[number] :][: rows * columns] * top
    x, y = np.meshgrid(np.linspace(-half_x, half_x, columns), np.linspace(-half_y, half_y, rows))
    surface = np.dstack([x, y, heights.reshape(rows, columns)])
    # One ring of points below the rim makes the walls, and a second, at the middle, the base.
    walled = np.pad(surface, ((1, 1), (1, 1), (0, 0)), "edge")
    walled[[0, -1], :, 2] = walled[:, [0, -1], 2] = -base
    closed = np.pad(walled, ((1, 1), (1, 1), (0, 0)))
    closed[[0, -1], :, 2] = closed[:, [0, -1], 2] = -base
    return [creased(closed.reshape(-1, 3), _grid_faces(rows + 4, columns + 4))]


def _as_uvs(points: Array) -> Array:
    """Map the square from -1 to 1 onto a texture, whose first row is at the top."""
    return np.asarray((points * (1, -1) + 1) / 2)


def _arc(lowest: float, steps: int) -> Array:
    """Give the radii and heights of a unit circle, from an angle up to its top."""
    angles = np.linspace(lowest, math.pi / 2, steps + 1)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _grid_faces(rows: int, columns: int) -> Any:
    numbers = np.arange(rows * columns).reshape(rows, columns)
    quads = [np.stack([a[:-1], a[1:], b[1:], b[:-1]], axis=1) for a, b in pairwise(numbers)]
    return np.vstack(quads)[:, _QUAD].reshape(-1, 3)


def _turned(outline: Array, normals: Array, vs: Array, slices: int) -> Mesh:
    """Turn an outline of radii and heights, from the bottom up, about the z axis."""
    angles = np.arange(slices + 1) % slices * (2 * math.pi / slices)

    def around(points: Array) -> Array:
        radii, heights = points.T[:, :, None]
        parts = np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights)
        return np.stack(parts, axis=2).reshape(-1, 3)

    faces = _grid_faces(len(outline), slices + 1)
    vertices, welded = np.unique(around(outline).round(9), axis=0, return_inverse=True)
    joined = welded.reshape(-1)[faces]
    proper = (joined != np.roll(joined, 1, axis=1)).all(axis=1)
    error = 1 - math.cos(math.pi / slices)
    uvs = np.dstack(np.meshgrid(np.linspace(0, 1, slices + 1), vs)).reshape(-1, 2)
    faces = faces[proper]
    return Mesh.of(vertices, joined[proper], around(normals)[faces], uvs[faces], error)
