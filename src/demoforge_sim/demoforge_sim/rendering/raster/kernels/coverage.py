"""Finds which triangle each pixel shows.

Edges are found in homogeneous coordinates (Olano and Greer, 1997). A triangle that reaches behind
the camera then needs no cutting up: the near plane is one more test of each pixel.
"""

import math

import numpy as np

from demoforge_sim.rendering.raster.kernels.compiling import as_int, inlined, subroutine
from demoforge_sim.rendering.raster.kernels.detail import choose_level
from demoforge_sim.rendering.raster.kernels.projection import (
    TOO_NEAR,
    column_of,
    project,
    row_of,
    shape_to_image,
    sides_of_view,
)
from demoforge_sim.rendering.raster.kernels.tables import NOTHING, Buffers, Row, SceneTables, Table
from demoforge_sim.rendering.raster.kernels.vectors import (
    Matrix,
    Vector,
    add,
    clamp,
    cross,
    dot,
    scale,
    store,
)

# Of two surfaces in one plane, the later one wins all over, whatever the rounding.
_TIE = np.float32(1 - 1e-6)
# An edge that runs through the middle of a pixel gives it to one triangle, whatever the rounding.
_NUDGE = 1e-6


@subroutine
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
    sides = sides_of_view(float(width), float(height))
    chosen = choose_level(scene, geom, rows, offset, sides, camera.max_error, buffers)
    if chosen == NOTHING:
        return count, first_row, end_row
    level = scene.levels[chosen]
    vertices = scene.vertices[level.first_vertex : level.first_vertex + level.vertex_count]
    faces = scene.faces[level.first_face : level.first_face + level.face_count]
    project(vertices, rows, offset, camera.near, float(width), float(height), buffers)

    for candidate in range(_find_candidates(faces, buffers)):
        face = buffers.candidates[candidate]
        a, b, c = _points(faces[face], buffers.projected)
        left, right, top, bottom = _box(faces[face], buffers.cells)
        if left == TOO_NEAR:
            if _is_aside(a, b, c, sides):
                continue
            top, bottom = 0, height
        elif (right - left) * (bottom - top) == 1 and _misses(a, b, c, float(left), float(top)):
            continue
        edges = _edges(a, b, c)
        if _fill(edges, top, bottom, np.float32(1 / camera.near), count, buffers):
            triangle = buffers.triangles[count]
            triangle.geom, triangle.face = number, level.first_face + face
            triangle.first_vertex, triangle.spacing = level.first_vertex, NOTHING
            store(edges, triangle.edges)
            count += 1
            first_row, end_row = min(first_row, top), max(end_row, bottom)
    return count, first_row, end_row


@inlined
def _points(corners: Table, projected: Table) -> Matrix:
    a, b, c = corners[0], corners[1], corners[2]
    return (
        (projected[0, a], projected[1, a], projected[2, a]),
        (projected[0, b], projected[1, b], projected[2, b]),
        (projected[0, c], projected[1, c], projected[2, c]),
    )


@inlined
def _box(corners: Table, cells: Table) -> tuple[int, int, int, int]:
    """Give a face's first column and the one after its last, and the same of its rows."""
    a, b, c = cells[corners[0]], cells[corners[1]], cells[corners[2]]
    left = min(column_of(a), column_of(b), column_of(c))
    right = max(column_of(a), column_of(b), column_of(c))
    return left, right, row_of(min(a, b, c)), row_of(max(a, b, c))


@inlined
def _find_candidates(faces: Table, buffers: Buffers) -> int:
    """List the faces that are turned to the camera and do not lie between pixels, and count them.

    Most faces of a small image end here. The loops have no branch, as none could be predicted.
    """
    cells, candidates = buffers.cells, buffers.candidates
    spanning = 0
    for face in range(len(faces)):
        a, b, c = cells[faces[face, 0]], cells[faces[face, 1]], cells[faces[face, 2]]
        differences = (a ^ b) | (a ^ c)
        candidates[np.uint64(spanning)] = face
        spanning += 1 if (column_of(differences) != 0) & (row_of(differences) != 0) else 0
    count = 0
    for candidate in range(spanning):
        face = candidates[candidate]
        first, second, third = _points(faces[face], buffers.projected)
        candidates[np.uint64(count)] = face
        count += 1 if dot(first, cross(second, third)) < 0 else 0
    return count


@inlined
def _misses(a: Vector, b: Vector, c: Vector, x: float, y: float) -> bool:
    """Whether the middle of a pixel is clearly outside a triangle."""
    ax, ay = a[0] - x * a[2], a[1] - y * a[2]
    bx, by = b[0] - x * b[2], b[1] - y * b[2]
    cx, cy = c[0] - x * c[2], c[1] - y * c[2]
    return max(ax * by - ay * bx, bx * cy - by * cx, cx * ay - cy * ax) > _NUDGE


@inlined
def _is_aside(a: Vector, b: Vector, c: Vector, sides: tuple[Vector, ...]) -> bool:
    """Whether a triangle is wholly beyond one side of the view."""
    for inward in sides:  # noqa: SIM110 (Numba compiles no generator)
        if max(dot(a, inward), dot(b, inward), dot(c, inward)) < 0:
            return True
    return False


@inlined
def _edges(a: Vector, b: Vector, c: Vector) -> Matrix:
    """Give for each corner the line across from it, scaled as `TRIANGLE` has it."""
    across_a = cross(b, c)
    factor = 1 / dot(a, across_a)
    return scale(across_a, factor), scale(cross(c, a), factor), scale(cross(a, b), factor)


@inlined
def _bounds(edge: Vector) -> tuple[float, float, float]:
    """Describe the x at which an edge crosses each row.

    Returns:
        Its change from row to row, and its value in row 0 as a left bound and as a right bound.
        On the side that the edge does not bound, that is infinite.
    """
    factor = -1 / (edge[0] + 1e-30)
    start = edge[2] * factor - _NUDGE
    return edge[1] * factor, start if factor < 0 else -math.inf, math.inf if factor < 0 else start


@inlined
def _fill(
    edges: Matrix, top: int, bottom: int, max_nearness: np.float32, number: int, buffers: Buffers
) -> bool:
    """Give a triangle the pixels where it is the nearest so far. Return whether it spans any."""
    a, b, c = _bounds(edges[0]), _bounds(edges[1]), _bounds(edges[2])
    per_column, per_row, at_origin = add(add(edges[0], edges[1]), edges[2])
    width, spans_any = float(buffers.owners.shape[1]), False
    for row in range(np.uint64(top), np.uint64(bottom)):
        y = float(as_int(row))
        left = max(a[0] * y + a[1], b[0] * y + b[1], c[0] * y + c[1])
        right = min(a[0] * y + a[2], b[0] * y + b[2], c[0] * y + c[2])
        first, end = math.ceil(clamp(left, 0.0, width)), math.ceil(clamp(right, 0.0, width))
        if end <= first:
            continue
        start, spans_any = np.float32(per_column * first + per_row * y + at_origin), True
        for along in range(end - first):
            x = np.uint64(first + along)
            nearness = start + np.float32(per_column) * np.float32(np.int32(along))
            nearness = nearness if nearness < max_nearness else np.float32(0)
            before = buffers.nearness[row, x]
            # Numbers only rise, so both stores can be a maximum, which is faster than a choice.
            claim = np.int32(number) if nearness > before * _TIE else np.int32(NOTHING)
            buffers.owners[row, x] = max(buffers.owners[row, x], claim)
            buffers.nearness[row, x] = max(before, nearness)
    return spans_any
