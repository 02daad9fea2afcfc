"""Checks of what a video shows, from a few small images a second."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any, TypeAlias

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from demoforge_core.streams.series import FrameStream
from demoforge_data.checks.causes import Cause
from demoforge_data.checks.findings import CheckedTake, Issue
from demoforge_data.video.h264 import KEYFRAME_INTERVAL, Image, opened

FrameSample: TypeAlias = tuple[int, NDArray[np.int16]]
"""A frame's number, and its brightness on a coarse grid."""

# What encoding the same image twice can change.
CODEC_NOISE = 12
_PLAIN_SHARE = 0.4
_USUAL_CHANGES = 0.95


def sample_video(path: Path, every_frame: bool = False) -> Iterator[FrameSample]:
    """Yield a few coarse frames a second, decoding only keyframes if they are close enough."""
    with opened(path) as (container, stream):
        keys = [packet.is_keyframe for packet in container.demux(stream) if packet.size]
        container.seek(0)
        step, scaler = KEYFRAME_INTERVAL, VideoReformatter()
        if every_frame:
            step = 1
        elif np.diff(np.flatnonzero([*keys, True])).max(initial=0) <= 1.5 * step:
            stream.codec_context.skip_frame, step = "NONKEY", 1
        for frame in islice(container.decode(stream), 0, None, step):
            seconds = (frame.pts - (stream.start_time or 0)) * stream.time_base
            yield round(seconds * stream.average_rate), _coarse(frame, scaler)


def sample_images(
    images: Callable[[], Iterable[Image]], every_frame: bool
) -> Iterator[FrameSample]:
    scaler = VideoReformatter()
    for number, image in enumerate(images()):
        if every_frame or number % KEYFRAME_INTERVAL == 0:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            yield number, _coarse(frame, scaler)


def black_or_frozen(
    checked: CheckedTake,
    frames: FrameStream,
    samples: Sequence[FrameSample],
    stream: str,
    is_fixed: bool,
) -> Iterator[Issue]:
    """Find where a video is black, or stands still while the arms move.

    Args:
        is_fixed: Whether the camera is known not to ride on an arm.
    """
    limits, times = checked.limits, dict(zip(frames.index, frames.t, strict=True))
    # Each glimpse's time, and since when its image has stood, or None if it is black.
    seen: list[tuple[float, float | None]] = []
    held, held_since_s, images = None, 0.0, []
    for number, image in samples:
        if (time_s := times.get(number)) is not None:
            if held is None or np.abs(image - held).max() > CODEC_NOISE:
                held, held_since_s = image, float(time_s)
            images.append(image)
            black = image.max() <= limits.black_level
            seen.append((float(time_s), None if black else held_since_s))

    end = 0
    for since_s, group in groupby(seen, key=lambda each: each[1]):
        run = [time_s for time_s, _ in group]
        end += len(run)
        start_s, length_s, whole = run[0], run[-1] - run[0], len(run) == len(seen)
        if since_s is None:
            if length_s >= limits.max_black_s or whole:
                yield Issue(
                    f"it is black for {length_s:.1f} s", stream, start_s, check="black_video"
                )
        elif length_s >= limits.max_frozen_s and _moved(checked, start_s, run[-1]):
            message = f"it is frozen for {length_s:.1f} s while the arm moves"
            # An arm may well begin out of sight.
            unseen = start_s == seen[0][0] and not whole
            # A camera that is carried over a plain table sees nothing change, and skips nothing.
            if not (is_fixed or whole) and _is_plain(images[end - 1]):
                if end == len(images):
                    unseen = True
                elif not _jumps(images, end):
                    continue
            yield Issue(
                message, stream, start_s, check="frozen_video", warning=unseen, cause=Cause.FROZEN
            )


def _is_plain(image: NDArray[np.int16]) -> bool:
    """Tell whether much of an image has one brightness."""
    counts = np.bincount(image.ravel())
    alike = np.convolve(counts, np.ones(2 * CODEC_NOISE + 1))
    return bool(alike.max() >= _PLAIN_SHARE * image.size)


def _jumps(images: Sequence[NDArray[np.int16]], number: int) -> bool:
    """Tell whether an image differs from the one before it by more than nearly any other does."""
    changes = np.abs(np.diff(images, axis=0)).mean(axis=(1, 2))
    return bool(changes[number - 1] > np.quantile(np.delete(changes, number - 1), _USUAL_CHANGES))


def _coarse(frame: Any, scaler: VideoReformatter) -> NDArray[np.int16]:
    small = scaler.reformat(frame, 64, 48, "gray", interpolation="AREA")
    return np.asarray(small.to_ndarray(), np.int16)


def _moved(checked: CheckedTake, start_s: float, end_s: float) -> bool:
    """Whether every arm moved in that time. A wrist camera sees nothing of another's motion."""
    moved = []
    for t, values, least in checked.position_tracks():
        span = values[(t >= start_s) & (t <= end_s)]
        moved.append(len(span) > 0 and np.ptp(span, axis=0).max() > least)
    return bool(moved) and all(moved)
