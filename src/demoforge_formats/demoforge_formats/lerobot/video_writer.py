"""One camera's videos: episode after episode, on an exact grid, copied where that is possible."""

from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import av
import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_data.features.frames import CameraView, Clip
from demoforge_data.video.h264 import opened, video_writer
from demoforge_formats.lerobot.numbered_files import VIDEOS, NumberedFiles
from demoforge_formats.lerobot.statistics import Histogram, histogram

# LeRobot seeks a frame to within 1e-4 s. Times in float32 step by more than that from 1024 s on,
# and are rounded by more than that from 2048 s on.
_MAX_FILE_S = 1000
_MAX_EPISODE_S = 2000
_TICKS_A_FRAME = 512
_COPIED_CODECS = ("h264", "mpeg4")
_PIXELS = "yuv420p"


@dataclass(frozen=True)
class PlacedVideo:
    columns: dict[str, float]
    """Of the episodes' table."""
    pixels: Histogram


class CameraVideos:
    def __init__(self, root: Path, key: str, view: CameraView, fps: int, limit_mb: float) -> None:
        self._key, self._view, self._fps = key, view, fps
        self._files = NumberedFiles(root, VIDEOS.replace("{video_key}", key), limit_mb)
        self._scratch = root / f".{key}.mp4"
        self._container: Any = None
        self._stream: Any = None
        self._codec, self._header, self._frames = "", b"", 0

    def add(self, clip: Clip) -> PlacedVideo:
        if len(clip.frames) > _MAX_EPISODE_S * self._fps:
            raise DemoforgeError(
                f"it lasts over {_MAX_EPISODE_S} s, where LeRobot's timestamps no longer find "
                "their frames. Trim it with `dataset mark`."
            )
        if not (self._suits(clip) and self._copy(clip)):
            clip = self._encode(clip)
            if not self._copy(clip):
                raise DemoforgeError(f"{self._key} was not encoded frame for frame.")
        first = self._frames - len(clip.frames)
        pixels = histogram(clip.images())
        self._scratch.unlink(missing_ok=True)
        prefix = f"videos/{self._key}/"
        times = {
            f"{prefix}from_timestamp": first / self._fps,
            f"{prefix}to_timestamp": (first + len(clip.frames)) / self._fps,
        }
        return PlacedVideo(self._files.place(prefix) | times, pixels)

    def feature(self) -> dict[str, object]:
        width, height = self._view.size
        return {
            "dtype": "video",
            "shape": [height, width, 3],
            "names": ["height", "width", "channels"],
            "info": {
                "video.height": height,
                "video.width": width,
                "video.codec": self._codec,
                "video.pix_fmt": _PIXELS,
                "video.fps": self._fps,
                "video.channels": 3,
                "video.is_depth_map": False,
                "has_audio": False,
            },
        }

    def close(self) -> None:
        container, self._container = self._container, None
        if container:
            container.close()

    def _encode(self, clip: Clip) -> Clip:
        with video_writer(self._scratch, clip.view.size, self._fps) as write:
            for image in clip.images():
                write(image)
        return Clip(self._scratch, np.arange(len(clip.frames)), replace(clip.view, crop=None))

    def _suits(self, clip: Clip) -> bool:
        with opened(clip.path) as (_, stream):
            codecs = (self._codec,) if self._codec else _COPIED_CODECS
            return bool(
                clip.view.crop is None
                and clip.view.size == (stream.width, stream.height)
                and (np.diff(clip.frames) == 1).all()
                and stream.codec.canonical_name in codecs
                and stream.pix_fmt == _PIXELS
                and not stream.codec_context.has_b_frames
            )

    def _copy(self, clip: Clip) -> bool:
        """Copy an episode's packets, and tell whether that was possible. If not, write nothing."""
        with opened(clip.path) as (container, stream):
            packets = _packets_to_copy(
                container.demux(stream), int(clip.frames[0]), int(clip.frames[-1])
            )
            try:
                if packets:
                    self._append(stream, packets)
            except av.FFmpegError as error:
                # So that it is not put down to the video that is being read.
                raise OSError(error.errno, error.strerror) from None
        return bool(packets)

    def _append(self, source: Any, packets: list[Any]) -> None:
        size, tick = sum(packet.size for packet in packets), Fraction(1, self._fps * _TICKS_A_FRAME)
        # A file has one set of decoder parameters.
        header = source.codec_context.extradata or b""
        fits = self._files.has_room(size) and self._frames + len(packets) <= _MAX_FILE_S * self._fps
        if not fits or header != self._header:
            self.close()
            options = {"video_track_timescale": str(tick.denominator)}
            self._container = av.open(str(self._files.next()), "w", "mp4", options=options)
            self._stream = self._container.add_stream_from_template(source, opaque=True)
            self._stream.time_base = tick
            self._codec = self._codec or source.codec.canonical_name
            self._header, self._frames = header, 0
        for packet in packets:
            packet.stream, packet.time_base = self._stream, tick
            packet.pts = packet.dts = self._frames * _TICKS_A_FRAME
            packet.duration = _TICKS_A_FRAME
            self._container.mux(packet)
            self._frames += 1
        self._files.count(size)


def _packets_to_copy(packets: Any, first: int, last: int) -> list[Any]:
    """Choose the packets to copy.

    From the keyframe that `first` needs, to `last`. Empty, unless each packet is a frame.
    """
    run = list(islice((packet for packet in packets if packet.size), last + 1))
    keyframes = [place for place, packet in enumerate(run[: first + 1]) if packet.is_keyframe]
    in_order = all(a.pts < b.pts for a, b in pairwise(run))
    if len(run) <= last or not (keyframes and in_order) or any(p.is_discard for p in run):
        return []
    return run[keyframes[-1] :]
