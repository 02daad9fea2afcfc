"""Finds the texels around each pixel of a run, in the nearest mipmap.

Texture coordinates are homogeneous here: (u, v, 1) times some factor, which makes them linear
across the image. They are divided only at the ends of each short piece of a run.
"""

import math

import numpy as np

from demoforge_sim.rendering.raster.kernels.compiling import inlined
from demoforge_sim.rendering.raster.kernels.tables import (
    AS_A_CUBE,
    BY_CORNERS,
    Row,
    Samples,
    SceneTables,
    Table,
)
from demoforge_sim.rendering.raster.kernels.vectors import (
    Matrix,
    Vector,
    add,
    clamp,
    matrix,
    mix,
    multiply,
    position,
    scale,
    transform,
    vector,
)

_MAX_SLIP_PX = 0.1
_LONGEST_PIECE = 64.0


@inlined
def texture_run(
    scene: SceneTables, triangle: Row, y: int, first: int, end: int, samples: Samples
) -> None:
    geom, edges = scene.geoms[np.uint32(triangle.geom)], matrix(triangle.edges)
    corners = _coordinates(scene, geom, triangle)
    per_column = mix(corners, transform(edges, (1.0, 0.0, 0.0)))
    per_row = mix(corners, transform(edges, (0.0, 1.0, 0.0)))
    at_left = mix(corners, transform(edges, (0.0, float(y), 1.0)))
    x = first
    while x < end:
        here, across, down = add(at_left, scale(per_column, float(x))), per_column, per_row
        length, start = end - x, geom.texture_start
        if geom.mapping == AS_A_CUBE:
            face = _cube_face(here)
            while length > 1 and _cube_face(add(here, scale(across, length - 1.0))) != face:
                length //= 2
            here, across, down = _on_face(here, face), _on_face(across, face), _on_face(down, face)
            start += face * geom.texture_stride
        # Perspective bends the coordinates, and a piece takes them as straight.
        straight = math.sqrt(4 * _MAX_SLIP_PX * abs(here[2] / across[2]))
        length = min(length, int(clamp(straight, 1.0, _LONGEST_PIECE)))
        side = _mipmap_side(geom.texture_side, here, across, down)
        start += (geom.texture_side**2 - side**2) // 3 * 4
        wraps = geom.mapping != AS_A_CUBE
        u, v = _texel(here, side, wraps)
        last_u, last_v = _texel(add(here, scale(across, length - 1.0)), side, wraps)
        share = 1 / max(length - 1, 1)
        steps = int((last_u - u) * share), int((last_v - v) * share)
        _fetch(scene.texels[start:], side, (int(u), int(v)), steps, x, length, samples)
        x += length


@inlined
def _coordinates(scene: SceneTables, geom: Row, triangle: Row) -> Matrix:
    """Give each corner's (u, v, 1), or for a cube its direction from the middle."""
    face, stretch = np.uint32(triangle.face), vector(geom.texture_scale)
    if geom.mapping == BY_CORNERS:
        uvs, (across, down, _) = scene.corners[face].uvs, stretch
        return (
            (uvs[0] * across, uvs[1] * down, 1.0),
            (uvs[2] * across, uvs[3] * down, 1.0),
            (uvs[4] * across, uvs[5] * down, 1.0),
        )
    first, corners = np.uint32(triangle.first_vertex), scene.faces[face]
    a = multiply(position(scene.vertices[first + corners[0]]), stretch)
    b = multiply(position(scene.vertices[first + corners[1]]), stretch)
    c = multiply(position(scene.vertices[first + corners[2]]), stretch)
    if geom.mapping == AS_A_CUBE:
        return a, b, c
    return _from_above(a), _from_above(b), _from_above(c)


@inlined
def _from_above(point: Vector) -> Vector:
    return point[0] / 2 - 0.5, -point[1] / 2 - 0.5, 1.0


@inlined
def _cube_face(direction: Vector) -> int:
    """Number the face that a direction points at, in OpenGL's order: +x, -x, +y, -y, +z, -z."""
    x, y, z = direction
    if abs(x) >= max(abs(y), abs(z)):
        return 0 if x > 0 else 1
    if abs(y) >= abs(z):
        return 2 if y > 0 else 3
    return 4 if z > 0 else 5


@inlined
def _on_face(direction: Vector, face: int) -> Vector:
    x, y, z = direction
    sign = -1.0 if face % 2 else 1.0
    if face < 2:
        right, down, out = -sign * z, -y, sign * x
    elif face < 4:
        right, down, out = x, sign * z, sign * y
    else:
        right, down, out = sign * x, -y, sign * z
    return right + out, down + out, 2 * out


@inlined
def _mipmap_side(side: int, here: Vector, across: Vector, down: Vector) -> int:
    """Choose the mipmap whose texels are nearest in size to this pixel."""
    squared = max(_squared_step(here, across), _squared_step(here, down))
    while side > 1 and squared * side * side > 2:
        side >>= 1
    return side


@inlined
def _squared_step(here: Vector, step: Vector) -> float:
    factor = 1 / (here[2] * here[2])
    u = (step[0] * here[2] - here[0] * step[2]) * factor
    v = (step[1] * here[2] - here[1] * step[2]) * factor
    return u * u + v * v


@inlined
def _texel(coordinates: Vector, side: int, wraps: bool) -> tuple[float, float]:
    """Give a place in 65,536ths of a texel, counted from the middle of the first."""
    factor = side / coordinates[2]
    low, high = (-1e9, 1e9) if wraps else (0.0, side - 1.0)
    u, v = coordinates[0] * factor - 0.5, coordinates[1] * factor - 0.5
    return clamp(u, low, high) * 65536, clamp(v, low, high) * 65536


@inlined
def _fetch(
    texels: Table,
    side: int,
    start: tuple[int, int],
    steps: tuple[int, int],
    first: int,
    length: int,
    samples: Samples,
) -> None:
    """Note the texels along a straight line through one mipmap, which repeats."""
    (u, v), last = start, side * side - 1
    for x in range(np.uint64(first), np.uint64(first + length)):
        texel = (v >> 16) * side + (u >> 16 & side - 1)
        samples.upper[x] = texels[np.uint64(texel & last)]
        samples.lower[x] = texels[np.uint64(texel + side & last)]
        samples.place[x] = u >> 8 & 0xFF | v & 0xFF00
        u, v = u + steps[0], v + steps[1]
