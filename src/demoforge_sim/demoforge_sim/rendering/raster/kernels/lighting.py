"""Lights a run of pixels of one triangle, by Blinn and Phong's model, as MuJoCo does."""

import math

import numpy as np

from demoforge_sim.rendering.raster.kernels.compiling import as_int, inlined
from demoforge_sim.rendering.raster.kernels.projection import ray
from demoforge_sim.rendering.raster.kernels.tables import Row, SceneTables, Table
from demoforge_sim.rendering.raster.kernels.vectors import (
    Vector,
    add,
    clamp,
    dot,
    matrix,
    mix,
    multiply,
    scale,
    subtract,
    transform,
    unit,
    vector,
)

LIGHT_BITS = 21
"""A pixel's light is one integer, with that many bits each for red, green and blue."""
_EVEN = 0


@inlined
def light_run(
    scene: SceneTables, camera: Row, triangle: Row, y: int, first: int, end: int, lights: Table
) -> None:
    """Light the pixels from `first` to before `end`. Most are blended from a few."""
    spacing = _spacing(scene, triangle, len(lights))
    if end - first <= 2 or spacing == _EVEN:
        light = _packed(_colour(scene, camera, triangle, (first + end - 1) / 2, float(y)))
        for x in range(first, end):
            lights[np.uint64(x)] = light
        return
    x = previous_x = as_int(first)
    previous = 0.0, 0.0, 0.0
    while True:
        colour = _colour(scene, camera, triangle, float(x), float(y))
        lights[np.uint64(x)] = _packed(colour)
        if x - previous_x > 1:
            light, step = _packed(previous), scale(subtract(colour, previous), 1 / (x - previous_x))
            for between in range(previous_x + 1, x):
                light += _packed(step)
                lights[np.uint64(between)] = light
        if x == end - 1:
            return
        previous, previous_x, x = colour, x, min(x + spacing, end - 1)


@inlined
def _spacing(scene: SceneTables, triangle: Row, width: int) -> int:
    """Choose how many pixels apart light is computed. It changes slowly over a flat face."""
    a, b, c = matrix(scene.corners[np.uint32(triangle.face)].normals)
    if a != b or a != c:
        return min(max(width // 12, 8), 32)
    is_even = scene.geoms[np.uint32(triangle.geom)].specular == 0
    for number in range(len(scene.lights)):
        is_even &= scene.lights[number].is_directional
    return _EVEN if is_even else min(max(width // 4, 8), 96)


@inlined
def normal_at(scene: SceneTables, triangle: Row, weights: Vector) -> Vector:
    """Give the surface's unit normal, in the world."""
    geom = scene.geoms[np.uint32(triangle.geom)]
    own = mix(matrix(scene.corners[np.uint32(triangle.face)].normals), weights)
    # Stretching a shape tilts its normals the other way.
    x, y, z = vector(geom.scale)
    return unit(transform(matrix(geom.rotation), multiply(own, (y * z, x * z, x * y))))


@inlined
def _packed(colour: Vector) -> int:
    """Pack a colour, or a difference of two, so that one addition moves all three channels."""
    red, green, blue = scale(colour, 2.0 ** (LIGHT_BITS - 8))
    return int(red) + (int(green) << LIGHT_BITS) + (int(blue) << 2 * LIGHT_BITS)


@inlined
def _colour(scene: SceneTables, camera: Row, triangle: Row, x: float, y: float) -> Vector:
    """Give a pixel's colour before any texture, from 0.5 to 255.5."""
    geom = scene.geoms[np.uint32(triangle.geom)]
    weights = transform(matrix(triangle.edges), (x, y, 1.0))
    normal, sight = normal_at(scene, triangle, weights), ray(camera, x, y)
    to_camera = scale(unit(sight), -1.0)
    matte, gloss = (geom.emission, geom.emission, geom.emission), (0.0, 0.0, 0.0)
    for number in range(len(scene.lights)):
        light = scene.lights[number]
        to_light, strength = scale(vector(light.direction), -1.0), 1.0
        if not light.is_directional:
            depth = 1 / (weights[0] + weights[1] + weights[2])
            to_light, strength = _reach(light, add(vector(camera.position), scale(sight, depth)))
        facing = max(dot(normal, to_light), 0.0)
        received = add(vector(light.ambient), scale(vector(light.diffuse), facing))
        matte = add(matte, scale(received, strength))
        if geom.specular * dot(vector(light.specular), (1.0, 1.0, 1.0)) > 0:
            # The cosine between the normal and the halfway vector, squared to spare a root.
            along = max(facing + dot(normal, to_camera), 0.0)
            squared = along * along / (2 + 2 * dot(to_light, to_camera))
            highlight = _power(squared, geom.shininess / 2) * strength if facing > 0 else 0.0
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
