"""Lays out a texture as the kernels read it."""

import numpy as np

from demoforge_sim.rendering.raster.kernels.compiling import inlined, kernel
from demoforge_sim.rendering.raster.kernels.tables import Table

_RED_AND_BLUE, _GREEN = 0x00FF00FF, 0x0000FF00


@kernel
def build_mipmaps(image: Table, texels: Table) -> None:
    """Fill `texels` with a square image, whose rows are flat, and with each of its halvings."""
    side = len(image)
    for y in range(side):
        pixels, row = image[y], texels[y * side :]
        for x in range(side):
            red, green, blue = pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2]
            row[x] = np.int64(red) | np.int64(green) << 8 | np.int64(blue) << 16
    while side:
        for y in range(side):
            _pair_up(texels[y * side : (y + 1) * side])
        half, smaller = side // 2, texels[side * side :]
        for y in range(half):
            upper, lower = texels[2 * y * side :], texels[(2 * y + 1) * side :]
            _halve(upper, lower, smaller[y * half : (y + 1) * half])
        side, texels = half, smaller


@inlined
def _pair_up(row: Table) -> None:
    """Put beside each texel the next to its right, which for the last is the first."""
    first = row[0]
    for x in range(len(row) - 1):
        row[x] |= row[x + 1] << 32
    row[-1] |= first << 32


@inlined
def _halve(upper: Table, lower: Table, row: Table) -> None:
    for x in range(len(row)):
        above, below, mean = upper[2 * x], lower[2 * x], 0
        for mask in (_RED_AND_BLUE, _GREEN):
            total = (above & mask) + (above >> 32 & mask) + (below & mask) + (below >> 32 & mask)
            mean |= (total + (0x020202 & mask)) >> 2 & mask
        row[x] = mean
