"""Takes points from a geom into the image, and pixels back into the world."""

import numpy as np

from demoforge_sim.rendering.raster.kernels.compiling import as_int, inlined
from demoforge_sim.rendering.raster.kernels.tables import Buffers, Row, Table
from demoforge_sim.rendering.raster.kernels.vectors import (
    Matrix,
    Vector,
    add,
    clamp,
    matrix,
    mix,
    multiply,
    position,
    product,
    subtract,
    transform,
    vector,
)

TOO_NEAR = -1
"""The cell of a vertex that is not beyond the near plane, and so its column and its row."""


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
    buffers: Buffers,
) -> None:
    """Fill in the buffers' `projected` and `cells`. The loop does several vertices at a time."""
    projected, cells = buffers.projected, buffers.cells
    for number in range(len(vertices)):
        x, y, depth = add(transform(rows, position(vertices[number])), offset)
        nearness = 1 / depth
        column = np.int32(np.ceil(clamp(x * nearness, 0.0, width)))
        row = np.int32(np.ceil(clamp(y * nearness, 0.0, height)))
        projected[0, number], projected[1, number], projected[2, number] = x, y, depth
        cells[number] = column | row << 16 if depth > near else TOO_NEAR


@inlined
def column_of(cell: int) -> int:
    return as_int(np.int16(cell))


@inlined
def row_of(cell: int) -> int:
    return cell >> 16


@inlined
def rays(camera: Row) -> Matrix:
    """Work out a camera's `rays`."""
    ahead = (
        (1 / camera.fx, 0.0, -camera.cx / camera.fx),
        (0.0, -1 / camera.fy, camera.cy / camera.fy),
        (0.0, 0.0, -1.0),
    )
    return product(matrix(camera.rotation), ahead)
