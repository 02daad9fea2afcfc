"""Colours a row of pixels whose triangles are known.

Each run of one triangle notes its light and its texels. One loop over the whole row then combines
them, several pixels at a time.
"""

import numpy as np

from demoforge_sim.rendering.raster.kernels.compiling import as_int, inlined, subroutine
from demoforge_sim.rendering.raster.kernels.lighting import LIGHT_BITS, light_run
from demoforge_sim.rendering.raster.kernels.tables import (
    NO_TEXTURE,
    Buffers,
    Row,
    Samples,
    SceneTables,
    Table,
)
from demoforge_sim.rendering.raster.kernels.texturing import texture_run

_WHITE = -1
_LEAP = 16
_TWO_BYTES, _TWO_HALVES = 0x00FF00FF, 0x00800080


@subroutine
def shade_row(
    scene: SceneTables, camera: Row, buffers: Buffers, y: int, lowest: int, pixels: Table
) -> None:
    """Shade the pixels whose triangle's number is `lowest` or more, and make the rest black."""
    owners, samples = buffers.owners[y], buffers.samples
    for x in range(len(owners)):
        samples.upper[x], samples.lower[x] = _WHITE, _WHITE
    first = as_int(0)
    while first < len(owners):
        owner, end = owners[np.uint64(first)], _end_of_run(owners, first)
        if owner >= lowest:
            triangle = buffers.triangles[np.uint32(owner)]
            light_run(scene, camera, buffers, y, first, end)
            if scene.geoms[np.uint32(triangle.geom)].mapping != NO_TEXTURE:
                texture_run(scene, triangle, y, first, end, samples)
        else:
            for x in range(first, end):
                samples.light[np.uint64(x)] = 0
        first = end
    _combine(samples, pixels)


@inlined
def _end_of_run(owners: Table, first: int) -> int:
    owner, end = owners[np.uint64(first)], first + 1
    while end + _LEAP <= len(owners) and owners[np.uint64(end + _LEAP - 1)] == owner:
        differences = np.int32(0)
        for x in range(_LEAP):
            differences = np.int32(differences | owners[np.uint64(end + x)] ^ owner)
        if differences:
            break
        end += _LEAP
    while end < len(owners) and owners[np.uint64(end)] == owner:
        end += 1
    return end


@inlined
def _combine(samples: Samples, pixels: Table) -> None:
    """Filter each pixel's four texels bilinearly, and multiply by its light."""
    for x in range(len(samples.light)):
        upper, lower, place = samples.upper[x], samples.lower[x], samples.place[x]
        rightward, downward = place & 255, place >> 8 & 255
        # One multiplication does two channels, each in 16 bits.
        red_and_blue = _filtered(upper, lower, rightward, downward)
        green = _filtered(upper >> 8, lower >> 8, rightward, downward)
        texel = red_and_blue | (green & 255) << 8
        for channel in range(3):
            light = samples.light[x] >> LIGHT_BITS * (channel + 1) - 8 & 255
            pixels[3 * x + channel] = np.uint16((texel >> 8 * channel & 255) * (light + 1)) >> 8


@inlined
def _filtered(upper: int, lower: int, rightward: int, downward: int) -> int:
    above = _between(upper & _TWO_BYTES, upper >> 32 & _TWO_BYTES, rightward)
    below = _between(lower & _TWO_BYTES, lower >> 32 & _TWO_BYTES, rightward)
    return _between(above, below, downward)


@inlined
def _between(first: int, second: int, share: int) -> int:
    """Go `share` 256ths of the way from one pair of bytes to another."""
    return (first * (256 - share) + second * share + _TWO_HALVES) >> 8 & _TWO_BYTES
