"""Image and CompressedImage messages become RGB arrays, or PNG files of depth."""

import struct
from io import BytesIO
from typing import Any

import av
import numpy as np
from PIL import Image as Pillow

from demoforge_core.errors import DemoforgeError, UnknownNameError
from demoforge_data.take.depth import metres_png
from demoforge_data.video.h264 import Image, Size
from demoforge_data.video.png import to_png

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")

_MAX_SIDE = 8192
_DEPTH_ENCODINGS = ("16UC1", "32FC1")
_DEPTH_TYPES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
_DEPTH_HEADER = struct.Struct("<iff")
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


class ImageError(DemoforgeError):
    """An image cannot be decoded. Its text is a clause about the message."""


def image_size(message: Any) -> Size:
    """Read an image's size. It refuses what `to_rgb` would, for a fraction of the work."""
    if hasattr(message, "encoding"):
        _check_raw(message)
        return Size(message.width, message.height)
    return _unpack(message, roughly=True)[1]


def to_rgb(message: Any) -> Image:
    if not hasattr(message, "encoding"):
        image = _unpack(message, roughly=False)[0]
        if image.mode.startswith("I"):
            image = Pillow.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.asarray(image.convert("RGB"))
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


def depth_png(message: Any) -> bytes:
    """Encode a depth image in millimetres. A driver's own PNG of those is kept as it is."""
    if hasattr(message, "encoding"):
        return _raw_depth_png(message)
    png = bytes(message.data[_DEPTH_HEADER.size :])
    try:
        image = Pillow.open(BytesIO(png), formats=["PNG"])
        _check_size(*image.size)
        if not image.mode.startswith("I"):
            raise ImageError("its PNG does not have 16 bits")
        if not message.format.startswith("32FC1"):
            image.verify()
            return png
        inverse = np.asarray(image).astype(float)
    except (OSError, SyntaxError, ValueError, Pillow.DecompressionBombError):
        raise ImageError(f"it is not a whole PNG of depth (format {message.format!r})") from None
    # compressed_depth_image_transport stores metres as a / depth + b.
    _, a, b = _DEPTH_HEADER.unpack_from(message.data)
    with np.errstate(all="ignore"):
        return metres_png(np.where(inverse > 0, a / (inverse - b), 0))


def _raw_depth_png(message: Any) -> bytes:
    if not (kind := _DEPTH_TYPES.get(message.encoding)):
        raise ImageError(f"{message.encoding} is not depth")
    _check_size(width := message.width, height := message.height)
    pixel = np.dtype((">" if message.is_bigendian else "<") + kind)
    if message.step < width * pixel.itemsize or len(message.data) < message.step * height:
        raise ImageError(f"it has too few bytes for {width}x{height} in {message.encoding}")
    depth = np.ndarray(
        (height, width), pixel, bytes(message.data), 0, (message.step, pixel.itemsize)
    )
    return metres_png(depth) if kind == "f4" else to_png(depth.astype(np.uint16))


def _check_raw(message: Any) -> None:
    encoding, width, height = message.encoding, message.width, message.height
    if encoding in _DEPTH_ENCODINGS:
        raise ImageError(f"it is depth ({encoding}), which a video cannot hold")
    if encoding not in _ENCODINGS:
        raise ImageError(f"there is {UnknownNameError('encoding', encoding, _ENCODINGS)}"[:-1])
    _check_size(width, height)
    if encoding.startswith("bayer") and (width % 2 or height % 2):
        raise ImageError(f"a Bayer image cannot be {width}x{height}")
    if message.step < width * _ENCODINGS[encoding][1] or len(message.data) < message.step * height:
        raise ImageError(f"it has too few bytes for {width}x{height} in {encoding}")


def _check_size(width: int, height: int) -> None:
    if not (2 <= width <= _MAX_SIDE and 2 <= height <= _MAX_SIDE):
        raise ImageError(f"it is {width}x{height}, and a side must be from 2 to {_MAX_SIDE}")


def _unpack(message: Any, roughly: bool) -> tuple[Pillow.Image, Size]:
    if "compressedDepth" in message.format or message.format.startswith(_DEPTH_ENCODINGS):
        raise ImageError("it is depth, which a video cannot hold")
    try:
        image = Pillow.open(BytesIO(message.data), formats=("JPEG", "PNG"))
        size = Size(*image.size)
        _check_size(*size)
        if roughly:
            image.draft("L", (1, 1))
        image.load()
    except (OSError, SyntaxError, ValueError, Pillow.DecompressionBombError):
        raise ImageError(f"it is not a whole JPEG or PNG (format {message.format!r})") from None
    return image, size
