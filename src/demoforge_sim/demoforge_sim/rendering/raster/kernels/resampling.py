"""Resamples an image, for a lens that distorts."""

import numpy as np

from demoforge_sim.rendering.raster.kernels.compiling import kernel
from demoforge_sim.rendering.raster.kernels.tables import Table


@kernel
def resample(image: Table, places: Table, result: Table) -> None:
    """Read each pixel bilinearly at its place, an x and a y that must lie within the image."""
    for y in range(result.shape[0]):
        for x in range(result.shape[1]):
            left, top = np.uint32(places[y, x, 0]), np.uint32(places[y, x, 1])
            right, bottom = np.uint32(left + 1), np.uint32(top + 1)
            across, down = places[y, x, 0] - left, places[y, x, 1] - top
            for colour in range(3):
                above = image[top, left, colour] * (1 - across) + image[top, right, colour] * across
                below = (
                    image[bottom, left, colour] * (1 - across)
                    + image[bottom, right, colour] * across
                )
                result[y, x, colour] = np.int32(above * (1 - down) + below * down + 0.5)
