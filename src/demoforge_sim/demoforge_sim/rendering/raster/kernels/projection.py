"""Takes a geom into the image: whether it is in view, in how much detail, and where."""

import math

from demoforge_sim.rendering.raster.kernels.compiling import inlined
from demoforge_sim.rendering.raster.kernels.tables import Row, SceneTables, Table
from demoforge_sim.rendering.raster.kernels.vectors import (
    Matrix,
    Vector,
    add,
    clamp,
    dot,
    matrix,
    mix,
    multiply,
    subtract,
    transform,
    vector,
)

_OUTLINE_ERROR = 1e-3
_OUTLINE_MARGIN = 3
"""In errors, which are root mean squares."""
TOO_NEAR = -1
"""The column of a vertex that is not beyond the near plane."""


@inlined
def shape_to_image(camera: Row, geom: Row) -> tuple[Matrix, Vector]:
    """Give the matrix and the offset that take a shape's vertex to (x, y, 1) times its depth."""
    axes = matrix(camera.rotation)
    from_world = (
        transform(axes, (camera.fx, 0.0, -camera.cx)),
        transform(axes, (0.0, -camera.fy, -camera.cy)),
        transform(axes, (0.0, 0.0, -1.0)),
    )
    rotation, size = matrix(geom.rotation), vector(geom.scale)
    rows = (
        multiply(mix(rotation, from_world[0]), size),
        multiply(mix(rotation, from_world[1]), size),
        multiply(mix(rotation, from_world[2]), size),
    )
    return rows, transform(from_world, subtract(vector(geom.position), vector(camera.position)))


@inlined
def sides_of_view(width: float, height: float) -> tuple[Vector, ...]:
    """Give the directions into the view from its left, right, top, bottom and back."""
    return (
        (1.0, 0.0, 0.5),
        (-1.0, 0.0, width - 0.5),
        (0.0, 1.0, 0.5),
        (0.0, -1.0, height - 0.5),
        (0.0, 0.0, 1.0),
    )


@inlined
def nearest_in_view(
    scene: SceneTables,
    geom: Row,
    rows: Matrix,
    offset: Vector,
    sides: tuple[Vector, ...],
    projected: Table,
) -> float:
    """Estimate the least depth at which a geom is in view. It is infinite if the geom is not."""
    is_cut = False
    for inward in sides:
        least, most = _extent(geom, rows, offset, inward)
        if not most > 0:
            return math.inf
        is_cut |= least < 0
    nearest, furthest = _extent(geom, rows, offset, (0.0, 0.0, 1.0))
    outline = choose_level(scene.levels, geom, _OUTLINE_ERROR)
    # The box of a gripper reaches right up to a camera that sits on it, and sees only its fingers.
    if is_cut and furthest > 2 * nearest and outline > geom.first_level:
        return _nearest_face(scene, scene.levels[outline], rows, offset, sides, projected)
    return nearest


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
    projected: Table,
) -> float:
    """Find the least depth of the faces that are not wholly beyond one side of the view."""
    vertices = scene.vertices[level.first_vertex : level.first_vertex + level.vertex_count]
    for number in range(len(vertices)):
        projected[number].depth = dot(rows[2], vector(vertices[number])) + offset[2]
        projected[number].beyond = 0
    for side in range(len(sides)):
        inward = mix(rows, sides[side])
        margin = _OUTLINE_MARGIN * level.error * math.sqrt(dot(inward, inward))
        limit = -dot(offset, sides[side]) - margin
        for number in range(len(vertices)):
            is_beyond = dot(inward, vector(vertices[number])) < limit
            projected[number].beyond |= 1 << side if is_beyond else 0
    faces, nearest = scene.faces[level.first_face : level.first_face + level.face_count], math.inf
    for face in range(len(faces)):
        a, b, c = projected[faces[face, 0]], projected[faces[face, 1]], projected[faces[face, 2]]
        if not a.beyond & b.beyond & c.beyond:
            nearest = min(nearest, a.depth, b.depth, c.depth)
    return nearest


@inlined
def choose_level(levels: Table, geom: Row, max_error: float) -> int:
    """Find a geom's coarsest level of detail that is within an error, in metres."""
    size = max(geom.scale[0], geom.scale[1])
    level: int = geom.first_level
    while level < geom.last_level and levels[level + 1].error * size <= max_error:
        level += 1
    return level


@inlined
def project(
    vertices: Table,
    rows: Matrix,
    offset: Vector,
    near: float,
    width: float,
    height: float,
    projected: Table,
) -> None:
    for number in range(len(vertices)):
        x, y, depth = add(transform(rows, vector(vertices[number])), offset)
        nearness = 1 / depth
        column = math.ceil(clamp(x * nearness, 0.0, width))
        point = projected[number]
        point.x, point.y, point.depth = x, y, depth
        point.column = column if depth > near else TOO_NEAR
        point.row = math.ceil(clamp(y * nearness, 0.0, height))


@inlined
def ray(camera: Row, x: float, y: float) -> Vector:
    """Give the step in the world, along a pixel's line of sight, for each metre of depth."""
    ahead = (x - camera.cx) / camera.fx, (camera.cy - y) / camera.fy, -1.0
    return transform(matrix(camera.rotation), ahead)
