"""Cheap changes to images, of the kinds that cameras differ in. Images are by camera and row."""

import numpy as np
import PIL.Image
import PIL.ImageFilter
from numpy.typing import NDArray

Images = NDArray[np.uint8]

_MOST_BLUR_PX, _MOST_GAIN, _MOST_TINT = 0.6, 0.2, 0.05
_MOST_SHIFT = 0.04


def blurred_and_tinted(images: Images, rng: np.random.Generator) -> Images:
    """Give each camera a softness, an exposure and a white balance."""
    changed = []
    for own in images:
        gains = 1 + rng.uniform(-_MOST_GAIN, _MOST_GAIN) + rng.uniform(-_MOST_TINT, _MOST_TINT, 3)
        strip = PIL.Image.fromarray(own.reshape(-1, *own.shape[2:]))
        strip = strip.convert("RGB", tuple((np.eye(3, 4) * gains[:, None]).ravel()))
        if rng.random() < 0.5:
            strip = strip.filter(PIL.ImageFilter.BoxBlur(rng.uniform(0, _MOST_BLUR_PX)))
        changed.append(np.asarray(strip).reshape(own.shape))
    return np.stack(changed)


def shifted(images: Images, rng: np.random.Generator) -> Images:
    """Move each image by a few pixels, so that a network cannot learn a frame by heart."""
    height, width = images.shape[2:4]
    most = round(_MOST_SHIFT * min(height, width))
    padded = np.pad(images, [(0, 0), (0, 0), (most, most), (most, most), (0, 0)], "edge")
    moved = np.empty_like(images)
    for index in np.ndindex(images.shape[:2]):
        top, left = rng.integers(2 * most + 1, size=2)
        moved[index] = padded[index][top : top + height, left : left + width]
    return moved
