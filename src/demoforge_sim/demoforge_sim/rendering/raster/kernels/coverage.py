"""Finds which triangle each pixel shows.

Edges are found in homogeneous coordinates (Olano and Greer, 1997). A triangle that reaches behind
the camera then needs no cutting up: the near plane is one more test of each pixel.
"""

import math

import numpy as np

from demoforge_sim.rendering.raster.kernels.compiling import inlined
from demoforge_sim.rendering.raster.kernels.projection import (
    TOO_NEAR,
    choose_level,
    nearest_in_view,
    project,
    shape_to_image,
    sides_of_view,
)
from demoforge_sim.rendering.raster.kernels.tables import Buffers, Row, SceneTables, Table
from demoforge_sim.rendering.raster.kernels.vectors import Matrix, Vector, clamp, cross, dot, scale

# Of two surfaces in one plane, the later one wins all over, whatever the rounding.
_TIE = np.float32(1 - 1e-6)
# An edge that runs through the middle of a pixel gives it to one triangle, whatever the rounding.
_NUDGE = 1e-6


@inlined
def cover_with_geom(
    scene: SceneTables, camera: Row, number: int, buffers: Buffers, count: int
) -> tuple[int, int, int]:
    """Put a geom's triangles into the buffers, which hold `count` so far.

    Returns:
        The new count, and the first row that may have changed and the one after the last.
    """
    geom, (height, width) = scene.geoms[number], buffers.owners.shape
    rows, offset = shape_to_image(camera, geom)
    first_row, end_row = height, 0
    projected, sides = buffers.projected, sides_of_view(float(width), float(height))
    nearest = nearest_in_view(scene, geom, rows, offset, sides, projected)
    if nearest == math.inf:
        return count, first_row, end_row
    level = scene.levels[choose_level(scene.levels, geom, camera.max_error * nearest)]
    vertices = scene.vertices[level.first_vertex : level.first_vertex + level.vertex_count]
    faces = scene.faces[level.first_face : level.first_face + level.face_count]
    project(vertices, rows, offset, camera.near, float(width), float(height), projected)

    for candidate in range(_find_candidates(faces, projected, buffers.candidates)):
        face = buffers.candidates[candidate]
        a, b, c = projected[faces[face, 0]], projected[faces[face, 1]], projected[faces[face, 2]]
        top, bottom = np.int64(min(a.row, b.row, c.row)), np.int64(max(a.row, b.row, c.row))
        if min(a.column, b.column, c.column) == TOO_NEAR:
            if max(a.column, b.column, c.column) == TOO_NEAR or _is_aside(a, b, c, sides):
                continue
            top, bottom = 0, height
        edges = _edges(a, b, c)
        if _fill(edges, top, bottom, np.float32(1 / camera.near), count, buffers):
            triangle = buffers.triangles[count]
            triangle.geom, triangle.face = number, level.first_face + face
            triangle.first_vertex = level.first_vertex
            for corner in range(3):
                for axis in range(3):
                    triangle.edges[3 * corner + axis] = edges[corner][axis]
            count += 1
            first_row, end_row = min(first_row, top), max(end_row, bottom)
    return count, first_row, end_row


@inlined
def _point(vertex: Row) -> Vector:
    return vertex.x, vertex.y, vertex.depth


@inlined
def _find_candidates(faces: Table, projected: Table, candidates: Table) -> int:
    """List the faces that are turned to the camera and do not lie between pixels, and count them.

    Most faces of a small image end here. The loop has no branch, as none could be predicted.
    """
    count = 0
    for face in range(len(faces)):
        a, b, c = projected[faces[face, 0]], projected[faces[face, 1]], projected[faces[face, 2]]
        spans_a_column = (a.column != b.column) | (a.column != c.column)
        spans_a_row = (a.row != b.row) | (a.row != c.row) | ((a.column | b.column | c.column) < 0)
        faces_us = dot(_point(a), cross(_point(b), _point(c))) < 0
        candidates[np.uint64(count)] = face
        count += 1 if spans_a_column & spans_a_row & faces_us else 0
    return count


@inlined
def _is_aside(a: Row, b: Row, c: Row, sides: tuple[Vector, ...]) -> bool:
    """Whether a triangle is wholly beyond one side of the view."""
    for inward in sides:
        if max(dot(_point(a), inward), dot(_point(b), inward), dot(_point(c), inward)) < 0:
            return True
    return False


@inlined
def _edges(a: Row, b: Row, c: Row) -> Matrix:
    """Give for each corner the line across from it, scaled as `TRIANGLE` has it."""
    across_a = cross(_point(b), _point(c))
    factor = 1 / dot(_point(a), across_a)
    return (
        scale(across_a, factor),
        scale(cross(_point(c), _point(a)), factor),
        scale(cross(_point(a), _point(b)), factor),
    )


@inlined
def _narrow(edge: Vector, y: float, left: float, right: float) -> tuple[float, float]:
    """Cut a span of a row down to the inner side of an edge."""
    slope = edge[0] if edge[0] != 0 else 1e-30
    crossing = (edge[1] * y + edge[2]) * (-1 / slope)
    from_left = crossing if slope > 0 else left
    from_right = right if slope > 0 else crossing
    return max(left, from_left), min(right, from_right)


@inlined
def _fill(
    edges: Matrix, top: int, bottom: int, max_nearness: np.float32, number: int, buffers: Buffers
) -> bool:
    """Give a triangle the pixels where it is the nearest so far. Return whether it spans any."""
    a, b, c = edges
    width, step = float(buffers.owners.shape[1]), a[0] + b[0] + c[0]
    spans_any = False
    for row in range(np.uint64(top), np.uint64(bottom)):
        y = float(row)
        left, right = _narrow(a, y, 0.0, width)
        left, right = _narrow(b, y, left, right)
        left, right = _narrow(c, y, left, right)
        first = math.ceil(clamp(left - _NUDGE, 0.0, width))
        length = math.ceil(clamp(right - _NUDGE, 0.0, width)) - first
        start = np.float32(step * first + (a[1] + b[1] + c[1]) * y + a[2] + b[2] + c[2])
        spans_any |= length > 0
        for along in range(length):
            x = np.uint64(first + along)
            nearness = start + np.float32(step) * np.float32(np.int32(along))
            before, owner = buffers.nearness[row, x], buffers.owners[row, x]
            wins = (nearness > before * _TIE) & (nearness < max_nearness)
            buffers.nearness[row, x] = nearness if wins else before
            buffers.owners[row, x] = np.int32(number) if wins else owner
    return spans_any
