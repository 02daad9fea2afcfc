"""Writes the videos of cameras whose frames came at a rate of their own."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from pathlib import Path

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.series import FrameStream
from demoforge_data.take.contents import VIDEO, Take
from demoforge_data.video.h264 import FPS, Image, Size, video_writer


def encode_videos(take: Take, frames: Callable[[str], Iterator[Image]], folder: Path) -> Take:
    """Write each camera's video, at the rate at which its frames really came."""
    cameras = {}
    for camera, stream in take.cameras.items():
        count = _encode(frames(camera), folder / VIDEO.format(camera), frame_rate(stream))
        if count != len(stream):
            raise DemoforgeError(f"{camera} has {count} images for {len(stream)} rows.")
        cameras[camera] = replace(stream, index=np.arange(count, dtype=float))
    return replace(take, cameras=cameras)


def frame_rate(frames: FrameStream) -> Fraction:
    span_s = float(frames.t[-1]) - float(frames.t[0]) if len(frames) else 0.0
    if not 0 < span_s < np.inf:
        return Fraction(FPS)
    return Fraction((len(frames) - 1) / span_s).limit_denominator(100) or Fraction(1, 100)


def _encode(images: Iterator[Image], path: Path, fps: Fraction) -> int:
    """Write a video and count its frames. An odd side repeats its last row or column."""
    if (first := next(images, None)) is None:
        return 0
    height, width = first.shape[:2]
    with video_writer(path, Size(width + width % 2, height + height % 2), fps) as write:
        count = 0
        for count, image in enumerate(chain([first], images), 1):
            if image.shape != first.shape:
                raise DemoforgeError(f"{path.stem} changes its size at frame {count - 1}.")
            write(np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), "edge"))
    return count
