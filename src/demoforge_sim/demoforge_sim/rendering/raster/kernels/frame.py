"""Draws one image.

First each pixel finds its nearest triangle, and only then is it shaded, once. Transparent geoms
follow one at a time, from the furthest. The same buffers then give depth, labels and normals.
"""

import math

import numpy as np

from demoforge_sim.rendering.raster.kernels.compiling import as_int, inlined, kernel
from demoforge_sim.rendering.raster.kernels.coverage import cover_with_geom
from demoforge_sim.rendering.raster.kernels.lighting import normal_at
from demoforge_sim.rendering.raster.kernels.projection import rays
from demoforge_sim.rendering.raster.kernels.shading import shade_row
from demoforge_sim.rendering.raster.kernels.tables import (
    NOTHING,
    Buffers,
    Row,
    SceneTables,
    Table,
)
from demoforge_sim.rendering.raster.kernels.vectors import (
    dot,
    matrix,
    mix,
    multiply,
    store,
    subtract,
    vector,
)

_OPAQUE = 0.995
_PLANE_FROM_BEHIND = 0.3


@kernel
def draw(scene: SceneTables, cameras: Table, buffers: Buffers, image: Table) -> None:
    """Draw the view of the first of `cameras`. Each row of `image` is flat: red, green, blue."""
    camera, sky = cameras[0], len(scene.geoms) - 1
    store(rays(camera), camera.rays)
    _clear(buffers, np.float32(1 / camera.far))
    count, transparent = as_int(0), 0
    for is_simple in (True, False):
        for number in range(sky):
            geom = scene.geoms[number]
            # Tables and walls come first, so that what they hide is drawn in little detail.
            if (geom.first_level == geom.last_level) != is_simple:
                continue
            buffers.distances[number] = -math.inf
            if _alpha(geom, camera) >= _OPAQUE:
                count = cover_with_geom(scene, camera, number, buffers, count)[0]
            elif geom.alpha > 0:
                buffers.distances[number] = _distance(geom, camera)
                transparent += 1
    if scene.geoms[sky].alpha > 0 and _lift_far_plane(buffers):
        count = cover_with_geom(scene, camera, sky, buffers, count)[0]
    for y in range(len(image)):
        shade_row(scene, camera, buffers, y, as_int(0), image[y])

    for _ in range(transparent):
        number = _take_furthest(buffers.distances)
        # MuJoCo blends each transparent geom twice.
        share = 1 - (1 - _alpha(scene.geoms[number], camera)) ** 2
        before = count
        count, first_row, end_row = cover_with_geom(scene, camera, number, buffers, count)
        for y in range(first_row, end_row):
            shade_row(scene, camera, buffers, y, before, buffers.layer)
            _blend_row(buffers.layer, buffers.owners[y], before, share, image[y])


@kernel
def label(
    scene: SceneTables,
    cameras: Table,
    buffers: Buffers,
    geoms: Table,
    depths: Table,
    normals: Table,
) -> None:
    """Fill in the geom, depth and normal of each pixel of the last image that shows a geom."""
    axes, sky = matrix(cameras[0].rotation), len(scene.geoms) - 1
    for y in range(buffers.owners.shape[0]):
        for x in range(buffers.owners.shape[1]):
            owner = buffers.owners[y, x]
            if owner == NOTHING or buffers.triangles[owner].geom == sky:
                continue
            triangle = buffers.triangles[owner]
            normal = mix(axes, normal_at(triangle, float(x), float(y)))
            geoms[y, x], depths[y, x] = triangle.geom, 1 / buffers.nearness[y, x]
            for axis in range(3):
                normals[y, x, axis] = np.int32(128 + 127.5 * normal[axis])


@inlined
def _clear(buffers: Buffers, nearness: np.float32) -> None:
    for y in range(buffers.owners.shape[0]):
        for x in range(buffers.owners.shape[1]):
            buffers.owners[y, x], buffers.nearness[y, x] = NOTHING, nearness


@inlined
def _lift_far_plane(buffers: Buffers) -> bool:
    """Let the pixels that show nothing see as far as the sky. Return whether there are any."""
    empty = np.int32(0)
    for y in range(buffers.owners.shape[0]):
        for x in range(buffers.owners.shape[1]):
            ceiling = np.float32(0 if buffers.owners[y, x] == NOTHING else math.inf)
            buffers.nearness[y, x] = min(buffers.nearness[y, x], ceiling)
            empty = min(empty, buffers.owners[y, x])
    return bool(empty == NOTHING)


@inlined
def _alpha(geom: Row, camera: Row) -> float:
    height = mix(matrix(geom.rotation), subtract(vector(camera.position), vector(geom.position)))[2]
    return float(geom.alpha * _PLANE_FROM_BEHIND if geom.is_plane and height < 0 else geom.alpha)


@inlined
def _distance(geom: Row, camera: Row) -> float:
    """Measure the way to a geom's bounding sphere. A plane counts as behind everything."""
    if geom.is_plane:
        return math.inf
    offset = subtract(vector(geom.position), vector(camera.position))
    half_size = multiply(vector(geom.half_size), vector(geom.scale))
    return math.sqrt(dot(offset, offset)) - math.sqrt(dot(half_size, half_size))


@inlined
def _take_furthest(distances: Table) -> int:
    furthest = 0
    for number in range(len(distances)):
        if distances[number] > distances[furthest]:
            furthest = number
    distances[furthest] = -math.inf
    return furthest


@inlined
def _blend_row(layer: Table, owners: Table, lowest: int, share: float, pixels: Table) -> None:
    for x in range(len(owners)):
        if owners[x] >= lowest:
            for place in range(3 * x, 3 * x + 3):
                pixels[place] = np.int32(layer[place] * share + pixels[place] * (1 - share) + 0.5)
