"""An episode's images, from a video that it shares with others or from its table."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from av.video.reformatter import VideoReformatter

from demoforge_core.geometry.poses import Array
from demoforge_data.files.confinement import UnreadableError, confined
from demoforge_data.video.h264 import Image, opened
from demoforge_formats.lerobot.info import open_parquet, read_small

_BATCH_ROWS = 64
_MAX_S = 1e7
_ROUNDING_S = 1e-6


def from_video(path: Path, times: Array) -> Iterator[Image]:
    """Decode the frame at each time. The times are some of `frame_times`, in order."""
    converter, row = VideoReformatter(), 0
    with opened(_existing(path)) as (container, stream):
        if 0 < times[0] < _MAX_S:
            container.seek(int(times[0] / stream.time_base), stream=stream)
        for frame in container.decode(stream):
            while abs(frame.time - times[row]) < _ROUNDING_S:
                yield np.asarray(converter.reformat(frame, format="rgb24").to_ndarray(), np.uint8)
                if (row := row + 1) == len(times):
                    return
            if not frame.time < times[row]:
                break
    raise UnreadableError(path, f"it has no frame at {times[row]:.3f} s.")


def frame_times(path: Path) -> Array:
    """List the times of the frames whose packets are there, without decoding them."""
    with opened(_existing(path)) as (container, stream):
        whole = (each for each in container.demux(stream) if not each.is_corrupt)
        shown = [each.pts for each in whole if each.pts is not None and not each.is_discard]
        return np.asarray(np.array(sorted(shown), float) * float(stream.time_base))


def can_be_copied(path: Path, frames: int) -> bool:
    """Tell whether a video is H.264 as a take's is, with a packet for each frame and no more."""
    with opened(path) as (container, stream):
        if (stream.codec.canonical_name, stream.pix_fmt) != ("h264", "yuv420p"):
            return False
        return sum(1 for each in container.demux(stream) if each.size) == frames


def from_table(root: Path, path: Path, key: str, episode: int | None) -> Iterator[Image]:
    """Decode the images of the rows that have this `episode_index`, or with None of all rows."""
    with open_parquet(path) as file:
        for group in range(file.num_row_groups):
            numbers = file.read_row_group(group, ["episode_index"])["episode_index"]
            if episode is not None and episode not in numbers.to_numpy():
                continue
            for batch in file.iter_batches(_BATCH_ROWS, [group], ["episode_index", key]):
                for number, cell in zip(
                    batch["episode_index"].to_pylist(), batch[key], strict=True
                ):
                    if episode in (None, number):
                        yield _decoded(_content(root, cell.as_py()))


def _content(root: Path, image: dict[str, Any]) -> bytes:
    """Give an image's bytes. They are in the table, or else in the file that it names."""
    return image["bytes"] or read_small(confined(root, image["path"]))


def _existing(path: Path) -> Path:
    if not os.path.isfile(path):  # noqa: PTH113 (pathlib raises for a name that is too long)
        raise UnreadableError(path, "the file is missing. Fetch it, or import with --no-video.")
    return path


def _decoded(content: bytes) -> Image:
    try:
        with PIL.Image.open(io.BytesIO(content), formats=("PNG", "JPEG")) as image:
            return np.asarray(image.convert("RGB"))
    except PIL.Image.DecompressionBombError as error:
        raise ValueError(str(error)) from None
