"""Lights a run of pixels of one triangle, by Blinn and Phong's model, as MuJoCo does."""

import math

import numpy as np

from demoforge_sim.rendering.raster.kernels.compiling import as_int, inlined
from demoforge_sim.rendering.raster.kernels.tables import NOTHING, Buffers, Row, SceneTables
from demoforge_sim.rendering.raster.kernels.vectors import (
    Matrix,
    Vector,
    add,
    clamp,
    dot,
    matrix,
    multiply,
    product,
    scale,
    store,
    subtract,
    transform,
    transposed,
    unit,
    vector,
)

LIGHT_BITS = 21
"""A pixel's light is one integer, with that many bits each for red, green and blue."""
_LEVEL = 2.0 ** (LIGHT_BITS - 8)
_CHANNEL = (1 << LIGHT_BITS) - 1
_EVEN = 0


@inlined
def light_run(
    scene: SceneTables, camera: Row, buffers: Buffers, y: int, first: int, end: int
) -> None:
    """Light the pixels from `first` to before `end`. Most are blended from a few.

    The buffers must still hold the light of the row above.
    """
    lights, owner = buffers.samples.light, buffers.owners[y, np.uint64(first)]
    triangle = buffers.triangles[np.uint32(owner)]
    if triangle.spacing == NOTHING:
        _prepare(scene, triangle, len(lights))
    if end - first <= 2 or triangle.spacing == _EVEN:
        light = _packed(_colour(scene, camera, triangle, (first + end - 1) / 2, float(y)))
        for x in range(first, end):
            lights[np.uint64(x)] = light
        return
    # Light changes so slowly over a flat face that two rows can share their samples.
    shares = triangle.is_flat and y % 2 == 1
    x = previous_x = as_int(first)
    previous = 0.0, 0.0, 0.0
    while True:
        if shares and buffers.owners[np.uint64(y - 1), np.uint64(x)] == owner:
            colour = _unpacked(lights[np.uint64(x)])
        else:
            colour = _colour(scene, camera, triangle, float(x), float(y))
            lights[np.uint64(x)] = _packed(colour)
        if x - previous_x > 1:
            light, step = _packed(previous), scale(subtract(colour, previous), 1 / (x - previous_x))
            for between in range(previous_x + 1, x):
                light += _packed(step)
                lights[np.uint64(between)] = light
        if x == end - 1:
            return
        previous, previous_x, x = colour, x, min(x + triangle.spacing, end - 1)


@inlined
def _prepare(scene: SceneTables, triangle: Row, width: int) -> None:
    """Work out what all the runs of a triangle share."""
    a, b, c = matrix(scene.corners[np.uint32(triangle.face)].normals)
    triangle.is_flat = a == b and a == c
    triangle.spacing = _spacing(scene, triangle, width)
    store(_normals(scene, triangle), triangle.normals)


@inlined
def _spacing(scene: SceneTables, triangle: Row, width: int) -> int:
    """Choose how many pixels apart light is computed."""
    if not triangle.is_flat:
        return min(max(width // 12, 8), 32)
    is_even = scene.geoms[np.uint32(triangle.geom)].specular == 0
    for number in range(len(scene.lights)):
        is_even &= scene.lights[number].is_directional
    return _EVEN if is_even else min(max(width // 4, 8), 96)


@inlined
def _normals(scene: SceneTables, triangle: Row) -> Matrix:
    """Work out a triangle's `normals`."""
    geom = scene.geoms[np.uint32(triangle.geom)]
    by_axis = transposed(matrix(scene.corners[np.uint32(triangle.face)].normals))
    along_x, along_y, along_z = product(by_axis, matrix(triangle.edges))
    # Stretching a shape tilts its normals the other way.
    x, y, z = vector(geom.scale)
    stretched = scale(along_x, y * z), scale(along_y, x * z), scale(along_z, x * y)
    return product(matrix(geom.rotation), stretched)


@inlined
def normal_at(triangle: Row, x: float, y: float) -> Vector:
    """Give the unit normal, in the world, at a pixel of a triangle that has been lit."""
    return unit(transform(matrix(triangle.normals), (x, y, 1.0)))


@inlined
def _packed(colour: Vector) -> int:
    """Pack a colour, or a difference of two, so that one addition moves all three channels."""
    red, green, blue = scale(colour, _LEVEL)
    return int(red) + (int(green) << LIGHT_BITS) + (int(blue) << 2 * LIGHT_BITS)


@inlined
def _unpacked(light: int) -> Vector:
    red, green, blue = light & _CHANNEL, light >> LIGHT_BITS & _CHANNEL, light >> 2 * LIGHT_BITS
    return red / _LEVEL, green / _LEVEL, blue / _LEVEL


@inlined
def _colour(scene: SceneTables, camera: Row, triangle: Row, x: float, y: float) -> Vector:
    """Give a pixel's colour before any texture, from 0.5 to 255.5."""
    geom = scene.geoms[np.uint32(triangle.geom)]
    normal, sight = normal_at(triangle, x, y), transform(matrix(camera.rays), (x, y, 1.0))
    to_camera = scale(unit(sight), -1.0)
    toward_camera = dot(normal, to_camera)
    matte, gloss = (geom.emission, geom.emission, geom.emission), (0.0, 0.0, 0.0)
    for number in range(len(scene.lights)):
        light = scene.lights[number]
        to_light, strength = scale(vector(light.direction), -1.0), 1.0
        if not light.is_directional:
            weights = transform(matrix(triangle.edges), (x, y, 1.0))
            depth = 1 / (weights[0] + weights[1] + weights[2])
            to_light, strength = _reach(light, add(vector(camera.position), scale(sight, depth)))
            if strength == 0:
                continue
        facing = max(dot(normal, to_light), 0.0)
        received = add(vector(light.ambient), scale(vector(light.diffuse), facing))
        matte = add(matte, scale(received, strength))
        if light.is_glossy and geom.specular > 0 and facing > 0:
            # The cosine between the normal and the halfway vector, squared to spare a root.
            along = max(facing + toward_camera, 0.0)
            squared = along * along * (0.5 / (1 + dot(to_light, to_camera)))
            highlight = _power(squared, geom.shininess / 2) * strength
            gloss = add(gloss, scale(vector(light.specular), highlight))
    red, green, blue = add(multiply(matte, vector(geom.colour)), scale(gloss, geom.specular))
    return _to_byte(red), _to_byte(green), _to_byte(blue)


@inlined
def _reach(light: Row, point: Vector) -> tuple[Vector, float]:
    """Give the direction from a point to a spot light, and the share of the light that arrives."""
    offset = subtract(vector(light.position), point)
    distance = math.sqrt(dot(offset, offset))
    to_light = scale(offset, 1 / distance)
    cosine = -dot(to_light, vector(light.direction))
    if cosine < light.min_cosine:
        return to_light, 0.0
    fading = dot(vector(light.attenuation), (1.0, distance, distance * distance))
    return to_light, _power(cosine, light.exponent) / fading


@inlined
def _power(cosine: float, exponent: float) -> float:
    """Approximate `cosine ** exponent`, which would cost more than all the rest of a pixel."""
    root = clamp(1 - (1 - cosine) * exponent / 16, 0.0, 1.0)
    for _ in range(4):
        root *= root
    return root


@inlined
def _to_byte(share: float) -> float:
    return clamp(share, 0.0, 1.0) * 255 + 0.5
