"""Colours an image from a palette, several times faster than NumPy or Pillow."""

from demoforge_sim.rendering.raster.kernels.compiling import as_int, kernel
from demoforge_sim.rendering.raster.kernels.tables import Table


@kernel
def apply_palette(levels: Table, palette: Table, pixels: Table) -> None:
    """Give each pixel its level's red, green and blue. All three arrays are flat."""
    for number in range(len(levels)):
        colour = 3 * as_int(levels[number])
        red, green, blue = palette[colour], palette[colour + 1], palette[colour + 2]
        pixels[3 * number], pixels[3 * number + 1], pixels[3 * number + 2] = red, green, blue
