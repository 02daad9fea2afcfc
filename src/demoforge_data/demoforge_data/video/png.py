"""Encodes PNG files with FFmpeg, which takes half the time that Pillow does."""

from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

_PIXEL_FORMATS = {
    (1, 8): "gray",
    (3, 8): "rgb24",
    (4, 8): "rgba",
    (1, 16): "gray16be",
    (3, 16): "rgb48be",
    (4, 16): "rgba64be",
}
"""By channels and bits."""


def to_png(pixels: NDArray[Any]) -> bytes:
    """Encode a grey, RGB or RGBA image of 8 or 16 bits."""
    height, width, channels = np.atleast_3d(pixels).shape
    pixel_format = _PIXEL_FORMATS[channels, 8 * pixels.itemsize]
    encoder: Any = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = width, height, pixel_format
    encoder.options, encoder.thread_count = {"pred": "up", "compression_level": "1"}, 1
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), pixel_format)
    return b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode()]))
