"""A few small frames from a video."""

import io
from contextlib import suppress
from pathlib import Path

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.series import FrameStream
from demoforge_data.report.blocks import Thumbnail
from demoforge_data.video.h264 import opened

_COUNT = 4
_SIDE = 256
_QUALITY = 72


def thumbnails(video: Path, frames: FrameStream) -> list[Thumbnail]:
    """From the first of `frames` to the last. A damaged video gives those that it still has."""
    frames = frames.rows(np.isfinite(frames.t) & (frames.index >= 0) & (frames.index < 2**31))
    found: list[Thumbnail] = []
    if not len(frames) or not video.is_file():
        return found
    wanted = frames.rows(np.unique(np.linspace(0, len(frames) - 1, _COUNT).round().astype(int)))
    with suppress(DemoforgeError), opened(video) as (container, stream):
        # By the packets' own times, so that a video of uneven rate gives the right frame too.
        packets = container.demux(stream)
        times = sorted(packet.pts for packet in packets if packet.size and packet.pts is not None)
        for time_s, index in zip(wanted.t.tolist(), wanted.index.astype(int), strict=True):
            if index >= len(times):
                break
            container.seek(times[index], stream=stream)
            later = (f for f in container.decode(stream) if (f.pts or 0) >= times[index])
            if frame := next(later, None):
                image, jpeg = frame.to_image(), io.BytesIO()
                image.thumbnail((_SIDE, _SIDE))
                image.save(jpeg, "JPEG", quality=_QUALITY, optimize=True)
                found.append(Thumbnail(time_s, jpeg.getvalue()))
    return found
