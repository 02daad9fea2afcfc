"""Lays out a texture as the kernels read it."""

import numpy as np

from demoforge_sim.rendering.raster.kernels.compiling import kernel
from demoforge_sim.rendering.raster.kernels.tables import Table

_RED_AND_BLUE, _GREEN = 0x00FF00FF, 0x0000FF00


@kernel
def build_mipmaps(image: Table, texels: Table) -> None:
    """Fill `texels` with a square image, and then with each of its halvings."""
    side, start = len(image), 0
    for y in range(side):
        for x in range(side):
            red, green, blue = image[y, x, 0], image[y, x, 1], image[y, x, 2]
            texels[y * side + x] = np.int64(red) | np.int64(green) << 8 | np.int64(blue) << 16
    while side:
        for row in range(start, start + side * side, side):
            for x in range(side):
                texels[row + x] |= texels[row + (x + 1 & side - 1)] << 32
        half, end = side // 2, start + side * side
        for y in range(half):
            for x in range(half):
                upper = texels[start + 2 * y * side + 2 * x]
                lower = texels[start + (2 * y + 1) * side + 2 * x]
                mean = 0
                for mask in (_RED_AND_BLUE, _GREEN):
                    total = (upper & mask) + (upper >> 32 & mask)
                    total += (lower & mask) + (lower >> 32 & mask)
                    mean |= (total + (0x020202 & mask)) >> 2 & mask
                texels[end + y * half + x] = mean
        side, start = half, end
