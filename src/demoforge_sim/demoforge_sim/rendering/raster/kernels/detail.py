"""Decides whether a geom is in view, and with how many triangles it is drawn."""

import math

import numpy as np

from demoforge_sim.rendering.raster.kernels.compiling import inlined
from demoforge_sim.rendering.raster.kernels.tables import NOTHING, Buffers, Row, SceneTables, Table
from demoforge_sim.rendering.raster.kernels.vectors import (
    Matrix,
    Vector,
    add,
    clamp,
    dot,
    mix,
    position,
    transform,
    vector,
)

_OUTLINE_ERROR = 1e-3
_OUTLINE_MARGIN = 3
"""In errors, which are root mean squares."""
_HIDDEN = 1


@inlined
def choose_level(
    scene: SceneTables,
    geom: Row,
    rows: Matrix,
    offset: Vector,
    sides: tuple[Vector, ...],
    max_angle: float,
    buffers: Buffers,
) -> int:
    """Give the coarsest level that is off by no more than an angle, or NOTHING if out of view."""
    levels, is_cut = scene.levels, False
    for inward in sides:
        least, most = _extent(geom, rows, offset, inward)
        if not most > 0:
            return NOTHING
        is_cut |= least < 0
    nearest, furthest = _extent(geom, rows, offset, (0.0, 0.0, 1.0))
    by_box = _coarsest(levels, geom, max_angle * nearest)
    if not (is_cut and furthest > 1.5 * nearest):
        return by_box
    # The box of a gripper reaches right up to a camera that sits on it, and sees only its fingers.
    # A coarse outline tells better, if it costs little beside the level that the box calls for.
    cost, outline = levels[by_box].face_count, _coarsest(levels, geom, _OUTLINE_ERROR)
    while outline < geom.last_level and 8 * levels[outline].face_count > cost:
        outline += 1
    if 3 * levels[outline].face_count > cost:
        return by_box
    is_in_view, nearest = _nearest_face(scene, levels[outline], rows, offset, sides, buffers)
    if not is_in_view:
        return NOTHING
    return outline if nearest == math.inf else _coarsest(levels, geom, max_angle * nearest)


@inlined
def _coarsest(levels: Table, geom: Row, max_error: float) -> int:
    size = max(geom.scale[0], geom.scale[1])
    level: int = geom.first_level
    while level < geom.last_level and levels[level + 1].error * size <= max_error:
        level += 1
    return level


@inlined
def _extent(geom: Row, rows: Matrix, offset: Vector, direction: Vector) -> tuple[float, float]:
    """Measure where a geom's projected bounding box begins and ends along a direction."""
    x, y, z = mix(rows, direction)
    middle = dot((x, y, z), vector(geom.centre)) + dot(offset, direction)
    reach = dot((abs(x), abs(y), abs(z)), vector(geom.half_size))
    return middle - reach, middle + reach


@inlined
def _nearest_face(
    scene: SceneTables,
    level: Row,
    rows: Matrix,
    offset: Vector,
    sides: tuple[Vector, ...],
    buffers: Buffers,
) -> tuple[bool, float]:
    """Find whether any face may be in view, and the least depth of those that seem not hidden."""
    vertices = scene.vertices[level.first_vertex : level.first_vertex + level.vertex_count]
    # A vertex's mark has a bit for each way of being out of sight.
    depths, marks, margin = buffers.projected[2], buffers.cells, _OUTLINE_MARGIN * level.error
    for number in range(len(vertices)):
        point, beyond = add(transform(rows, position(vertices[number])), offset), 0
        for inward in sides:
            own = mix(rows, inward)
            beyond = (beyond | (dot(point, inward) < -margin * math.sqrt(dot(own, own)))) << 1
        depths[number] = point[2]
        marks[number] = beyond | (_HIDDEN if _is_hidden(point, buffers.nearness) else 0)
    faces = scene.faces[level.first_face : level.first_face + level.face_count]
    is_in_view, nearest = False, math.inf
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        shared = marks[a] & marks[b] & marks[c]
        is_in_view |= shared <= _HIDDEN
        if not shared:
            nearest = min(nearest, depths[a], depths[b], depths[c])
    return is_in_view, nearest


@inlined
def _is_hidden(point: Vector, nearness: Table) -> bool:
    """Whether something is already drawn in front of a point, at the pixel that is nearest it."""
    (x, y, depth), (height, width) = point, nearness.shape
    column, row = clamp(x / depth, 0.0, width - 1.0), clamp(y / depth, 0.0, height - 1.0)
    return bool(nearness[np.uint32(row), np.uint32(column)] * depth > 1)
