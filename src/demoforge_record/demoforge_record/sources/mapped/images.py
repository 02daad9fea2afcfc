"""Image and CompressedImage messages become RGB arrays."""

from io import BytesIO
from typing import Any

import av
import numpy as np
from PIL import Image as Pillow

from demoforge_core.errors import UnknownNameError
from demoforge_data.video import Image, Size
from demoforge_record.sources.mapped.fields import FieldError

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")

_MAX_SIDE = 8192
_DEPTH_ENCODINGS = ("16UC1", "32FC1")
_BAYER = ("rggb", "bggr", "gbrg", "grbg")
# ROS encoding: FFmpeg's name, in which {} stands for the byte order, and the bytes of a pixel.
_ENCODINGS = {
    "rgb8": ("rgb24", 3),
    "bgr8": ("bgr24", 3),
    "8UC3": ("bgr24", 3),
    "rgba8": ("rgba", 4),
    "bgra8": ("bgra", 4),
    "8UC4": ("bgra", 4),
    "mono8": ("gray", 1),
    "8UC1": ("gray", 1),
    "mono16": ("gray16{}", 2),
    "rgb16": ("rgb48{}", 6),
    "bgr16": ("bgr48{}", 6),
    "uyvy": ("uyvy422", 2),
    "yuv422": ("uyvy422", 2),
    "yuyv": ("yuyv422", 2),
    "yuv422_yuy2": ("yuyv422", 2),
    **{f"bayer_{order}8": (f"bayer_{order}8", 1) for order in _BAYER},
    **{f"bayer_{order}16": (f"bayer_{order}16{{}}", 2) for order in _BAYER},
}


def image_size(message: Any) -> Size:
    """It refuses what `to_rgb` would, for a fraction of the work."""
    if hasattr(message, "encoding"):
        _check_raw(message)
        return Size(message.width, message.height)
    return _unpack(message, roughly=True)[1]


def to_rgb(message: Any) -> Image:
    if not hasattr(message, "encoding"):
        picture = _unpack(message, roughly=False)[0]
        if picture.mode.startswith("I"):
            picture = Pillow.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        return np.asarray(picture.convert("RGB"))
    _check_raw(message)
    layout, pixel_bytes = _ENCODINGS[message.encoding]
    height, row_bytes = message.height, message.width * pixel_bytes
    frame = av.VideoFrame(
        message.width, height, layout.format("be" if message.is_bigendian else "le")
    )
    # Each side pads its rows in its own way.
    padded = np.zeros((height, frame.planes[0].line_size), np.uint8)
    rows = np.frombuffer(message.data, np.uint8, height * message.step).reshape(height, -1)
    padded[:, :row_bytes] = rows[:, :row_bytes]
    frame.planes[0].update(padded.tobytes())
    return np.asarray(frame.to_ndarray(format="rgb24"), dtype=np.uint8)


def _check_raw(message: Any) -> None:
    encoding, width, height = message.encoding, message.width, message.height
    if encoding in _DEPTH_ENCODINGS:
        raise FieldError(f"it is depth ({encoding}), which a video cannot hold")
    if encoding not in _ENCODINGS:
        raise FieldError(f"there is {UnknownNameError('encoding', encoding, _ENCODINGS)}"[:-1])
    _check_size(width, height)
    if encoding.startswith("bayer") and (width % 2 or height % 2):
        raise FieldError(f"a Bayer image cannot be {width}x{height}")
    if message.step < width * _ENCODINGS[encoding][1] or len(message.data) < message.step * height:
        raise FieldError(f"it has too few bytes for {width}x{height} in {encoding}")


def _check_size(width: int, height: int) -> None:
    if not (2 <= width <= _MAX_SIDE and 2 <= height <= _MAX_SIDE):
        raise FieldError(f"it is {width}x{height}, and a side must be from 2 to {_MAX_SIDE}")


def _unpack(message: Any, roughly: bool) -> tuple[Pillow.Image, Size]:
    if "compressedDepth" in message.format or message.format.startswith(_DEPTH_ENCODINGS):
        raise FieldError("it is depth, which a video cannot hold")
    try:
        picture = Pillow.open(BytesIO(message.data), formats=("JPEG", "PNG"))
        size = Size(*picture.size)
        _check_size(*size)
        if roughly:
            picture.draft("L", (1, 1))
        picture.load()
    except (OSError, SyntaxError, ValueError, Pillow.DecompressionBombError):
        raise FieldError(f"it is not a whole JPEG or PNG (format {message.format!r})") from None
    return picture, size
