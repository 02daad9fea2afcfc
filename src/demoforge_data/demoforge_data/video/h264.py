"""H.264 videos at a constant frame rate."""

import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError

Image: TypeAlias = NDArray[np.uint8]
"""Rows, columns, RGB."""

FPS = 30
# Trainers read frames at random, and must decode from the last keyframe to get each.
KEYFRAME_INTERVAL = 10
_MAX_SIDE = 4096
_FEW_PIXELS = 128 * 128
"""Up to here a video is smaller than its take's other files, so speed counts for more."""


class Size(NamedTuple):
    width: int
    height: int

    @classmethod
    def parse(cls, text: str) -> "Size":
        match = re.fullmatch(r"\s*(\d{1,5})\s*[xX\u00d7]\s*(\d{1,5})\s*", text)
        sides = [int(side) for side in match.groups()] if match else [0]
        if not all(16 <= side <= _MAX_SIDE and side % 2 == 0 for side in sides):
            raise DemoforgeError(
                f"{text!r} is not a video size. Give an even width and height "
                f"from 16 to {_MAX_SIDE}, such as 1280x720."
            )
        return cls(*sides)

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


DEFAULT_SIZE = Size(1280, 720)
"""The reference rig's."""


class FrameSink(Protocol):
    def __call__(self, image: Image) -> None: ...


@contextmanager
def video_writer(path: Path, size: Size, fps: int | Fraction = FPS) -> Iterator[FrameSink]:
    """Open an H.264 file, and yield a function that adds a frame. The sides must be even."""
    with av.open(str(path.absolute()), "w", format="mp4") as container:
        # Without B-frames, packets are in display order and can be copied into another file.
        options = {"preset": "veryfast", "crf": "21", "bf": "0", "g": str(KEYFRAME_INTERVAL)}
        is_small = size.width * size.height <= _FEW_PIXELS
        if is_small:
            options["preset"] = "ultrafast"
        stream: Any = container.add_stream("libx264", rate=fps, options=options)
        stream.width, stream.height, stream.pix_fmt = *size, "yuv420p"
        stream.thread_count = 1 if is_small else 0
        period, count = 1 / Fraction(fps), 0

        def write(image: Image) -> None:
            nonlocal count
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts, frame.time_base = count, period
            container.mux(stream.encode(frame))
            count += 1

        yield write
        container.mux(stream.encode())


@dataclass(frozen=True)
class VideoInfo:
    frames: int
    fps: float
    size: Size
    codec: str


def probe(path: Path) -> VideoInfo:
    """Describe a video, counting the packets that are really there without decoding them."""
    with opened(path) as (container, stream):
        frames = sum(
            1 for packet in container.demux(stream) if packet.size and not packet.is_corrupt
        )
        size = Size(stream.width, stream.height)
        return VideoInfo(frames, float(stream.average_rate or 0), size, stream.codec_context.name)


def read_frames(path: Path) -> Generator[Image, None, None]:
    converter = VideoReformatter()
    with opened(path) as (container, stream):
        for frame in container.decode(stream):
            yield np.asarray(converter.reformat(frame, format="rgb24").to_ndarray(), np.uint8)


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """Open a video, and yield its container and its stream."""
    try:
        # With the format fixed, a playlist that is named .mp4 cannot lead to other files.
        with av.open(str(path.absolute()), format="mp4") as container:
            if not container.streams.video:
                raise DemoforgeError(f"{path}: holds no video.")
            yield container, container.streams.video[0]
    except av.FFmpegError as error:
        raise DemoforgeError(f"{path}: damaged or cut off ({error.strerror}).") from None
