"""Takes points from a geom into the image, and pixels back into the world."""

import math

from demoforge_sim.rendering.raster.kernels.compiling import inlined
from demoforge_sim.rendering.raster.kernels.tables import Row, Table
from demoforge_sim.rendering.raster.kernels.vectors import (
    Matrix,
    Vector,
    add,
    clamp,
    matrix,
    mix,
    multiply,
    subtract,
    transform,
    vector,
)

TOO_NEAR = -1
"""The column and the row of a vertex that is not beyond the near plane."""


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
        row = math.ceil(clamp(y * nearness, 0.0, height))
        point = projected[number]
        point.x, point.y, point.depth = x, y, depth
        point.column, point.row = (column, row) if depth > near else (TOO_NEAR, TOO_NEAR)


@inlined
def ray(camera: Row, x: float, y: float) -> Vector:
    """Give the step in the world, along a pixel's line of sight, for each metre of depth."""
    ahead = (x - camera.cx) / camera.fx, (camera.cy - y) / camera.fy, -1.0
    return transform(matrix(camera.rotation), ahead)
