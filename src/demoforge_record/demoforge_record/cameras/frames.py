"""A camera's frames, as JPEGs with the time of their capture."""

import io
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import PIL.Image
from av.container import InputContainer

from demoforge_core.streams.samples import NS, SAME_CLOCK_NS
from demoforge_data.video.h264 import Image

_JPEG_START = b"\xff\xd8"
_JPEG_QUALITY = 92


@dataclass(frozen=True, slots=True)
class CapturedFrame:
    captured_ns: int
    """The driver's stamp of its buffer, on the clock of `time.monotonic_ns`."""
    jpeg: bytes

    def rgb(self) -> Image:
        return np.asarray(PIL.Image.open(io.BytesIO(self.jpeg)).convert("RGB"))


def read_frames(container: InputContainer) -> Iterator[CapturedFrame]:
    """Yield a device's frames until it ends. MJPEG is passed on without being decoded."""
    stream = container.streams.video[0]
    is_jpeg = stream.codec_context.name == "mjpeg"
    for packet in container.demux(stream):
        # A buffer that was damaged on the bus comes empty.
        if packet.pts is None or not packet.size:
            continue
        captured_ns = _on_monotonic_clock(round(packet.pts * packet.time_base * NS))
        if not is_jpeg:
            for frame in stream.decode(packet):
                yield CapturedFrame(captured_ns, to_jpeg(frame.to_ndarray(format="rgb24")))
        elif (jpeg := bytes(packet)).startswith(_JPEG_START):
            yield CapturedFrame(captured_ns, jpeg)


def to_jpeg(rgb: np.ndarray) -> bytes:
    PIL.Image.fromarray(rgb).save(file := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
    return file.getvalue()


def _on_monotonic_clock(stamp_ns: int) -> int:
    """Convert the stamp of an older driver, which goes by the time of day."""
    age_ns = time.time_ns() - stamp_ns
    return time.monotonic_ns() - age_ns if abs(age_ns) < SAME_CLOCK_NS else stamp_ns
