"""Distorts images, by drawing a wider one without distortion and resampling that."""

from functools import lru_cache
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_data.video.h264 import Image, Size
from demoforge_sim.rendering.lens import Lens, Pinhole

_KNOTS = 129
_MAX_ENLARGEMENT = 3


@lru_cache(maxsize=8)
def rays_of(lens: Lens) -> Array:
    """Give each pixel's line of sight, as x and y at a depth of 1."""
    (width, height), fx, fy, cx, cy = lens.pinhole
    if not lens.distortion:
        return np.dstack(np.meshgrid((np.arange(width) - cx) / fx, (np.arange(height) - cy) / fy))
    if min(width, height) < _KNOTS:
        return lens.distortion.undo(rays_of(Lens(lens.pinhole, None)))
    # Undistorting is slow and smooth, so it is done on a grid, which reaches past the edges.
    columns, rows = (np.linspace(-1.5, side + 0.5, _KNOTS) for side in (width, height))
    knots = lens.distortion.undo(np.dstack(np.meshgrid((columns - cx) / fx, (rows - cy) / fy)))
    margins = [0.5 + (_KNOTS - 1) / (side + 2) for side in (width, height)]
    box = margins[0], margins[1], _KNOTS - margins[0], _KNOTS - margins[1]
    planes = (PIL.Image.fromarray(knots[..., axis].astype(np.float32)) for axis in (0, 1))
    bilinear = PIL.Image.Resampling.BILINEAR
    return np.dstack([np.asarray(each.resize((width, height), bilinear, box)) for each in planes])


class Warp:
    """Takes the images of the pinhole camera `source` to those of a distorting lens."""

    def __init__(self, lens: Lens) -> None:
        rays, (size, fx, fy, _, _) = rays_of(lens), lens.pinhole
        low, high = rays.min(axis=(0, 1)), rays.max(axis=(0, 1))
        focal = np.minimum((fx, fy), _MAX_ENLARGEMENT * np.array(size) / (high - low))
        centre = 1 - low * focal
        width, height = np.ceil((high - low) * focal).astype(int).tolist()
        self.source = Pinhole(Size(width + 4, height + 4), *focal.tolist(), *centre.tolist())
        self._places = (rays * focal + centre).astype(np.float32)
        columns, rows = np.moveaxis(np.rint(self._places).astype(np.int32), 2, 0)
        self._nearest = rows * self.source.size.width + columns

    def colours(self, image: Image) -> Image:
        from demoforge_sim.rendering.raster.kernels.resampling import resample

        result = np.empty((*self._nearest.shape, 3), np.uint8)
        resample(image, self._places, result)
        return result

    def labels(self, values: NDArray[Any]) -> NDArray[Any]:
        """Resample what must not be blended."""
        return np.asarray(values.reshape(-1, *values.shape[2:]).take(self._nearest, axis=0))


@lru_cache(maxsize=8)
def warp_of(lens: Lens) -> Warp:
    return Warp(lens)
