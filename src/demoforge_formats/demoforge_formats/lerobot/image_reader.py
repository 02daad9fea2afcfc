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


def from_video(path: Path, times: Array, fps: float) -> Iterator[Image]:
    """Decode the frame at each time, to within half a period."""
    converter, reach_s, row = VideoReformatter(), 0.5 / fps, 0
    with opened(_existing(path)) as (container, stream):
        if 0 < times[0] < _MAX_S:
            container.seek(int(times[0] / stream.time_base), stream=stream)
        for frame in container.decode(stream):
            while abs(frame.time - times[row]) < reach_s:
                yield np.asarray(converter.reformat(frame, format="rgb24").to_ndarray(), np.uint8)
                if (row := row + 1) == len(times):
                    return
            if not frame.time < times[row]:
                break
    raise UnreadableError(path, f"it has no frame at {times[row]:.3f} s.")


def last_frame_s(path: Path) -> float:
    """Find the last frame's time from the packets that are there, without decoding them."""
    with opened(_existing(path)) as (container, stream):
        whole = (packet for packet in container.demux(stream) if not packet.is_corrupt)
        last = max((packet.pts for packet in whole if packet.pts is not None), default=None)
        return -np.inf if last is None else float(last * stream.time_base)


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
        raise UnreadableError(path, "the file is missing.")
    return path


def _decoded(content: bytes) -> Image:
    try:
        with PIL.Image.open(io.BytesIO(content), formats=("PNG", "JPEG")) as image:
            return np.asarray(image.convert("RGB"))
    except PIL.Image.DecompressionBombError as error:
        raise ValueError(str(error)) from None
