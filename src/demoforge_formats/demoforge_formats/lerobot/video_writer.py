"""One camera's videos: episode after episode, on an exact grid, copied where that is possible."""

from contextlib import ExitStack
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
from demoforge_formats.lerobot.numbered_files import FileLayout, NumberedFiles
from demoforge_formats.lerobot.statistics import Histogram, histogram

# LeRobot seeks a frame to within 1e-4 s. Times in float32 step by more than that from 1024 s on,
# and are rounded by more than that from 2048 s on.
_MAX_FILE_S = 1000
_MAX_EPISODE_S = 2000
_TICKS_A_FRAME = 512
_MAX_RATE_DENOMINATOR = 1001
_COPIED_CODECS = ("h264", "mpeg4")
_PIXELS = "yuv420p"


@dataclass(frozen=True)
class PlacedVideo:
    columns: dict[str, float]
    """Of the episodes' table."""
    pixels: Histogram


@dataclass(frozen=True)
class _PacketRun:
    """A clip's frames as they are stored, from the keyframe that the first of them needs."""

    clip: Clip
    stream: Any
    packets: list[Any]

    @property
    def header(self) -> bytes:
        """The decoder's parameters, of which a file has one set."""
        return bytes(self.stream.codec_context.extradata or b"")


class CameraVideos:
    def __init__(
        self, root: Path, key: str, view: CameraView, rate_hz: float, layout: FileLayout
    ) -> None:
        self._key, self._view, self._rate_hz = key, view, rate_hz
        self._fps = Fraction(rate_hz).limit_denominator(_MAX_RATE_DENOMINATOR)
        self._files = NumberedFiles(root, layout.videos, layout.video_mb, video_key=key)
        self._may_lead_in = layout.video_mb > 0
        """Whether a file may have frames before an episode's first, to decode that from."""
        self._scratch = root / f".{key}.mp4"
        self._container: Any = None
        self._stream: Any = None
        self._codec, self._header, self._frames = "", b"", 0
        self._last: list[_PacketRun] = []
        self._last_pixels: Histogram = histogram(())
        self._last_sources = ExitStack()
        """What the last episode's packets need to stay open, in case it is repeated."""

    def add(self, clip: Clip, earliest: int) -> PlacedVideo:
        """Add an episode's frames. None before `earliest` is copied, since it was trimmed off."""
        if len(clip.frames) > _MAX_EPISODE_S * self._fps:
            raise DemoforgeError(
                f"it lasts over {_MAX_EPISODE_S} s, where LeRobot's timestamps no longer find "
                "their frames. Trim it with `dataset mark`."
            )
        lead_in = int(clip.frames[0]) - earliest if self._may_lead_in else 0
        self._last_sources.close()
        with ExitStack() as sources:
            runs = self._copied(clip, lead_in, sources) or [self._encoded(clip, self._fps, sources)]
            self._last, self._last_sources = runs, sources.pop_all()
        self._last_pixels = histogram(image for run in runs for image in run.clip.images())
        self._scratch.unlink(missing_ok=True)
        return self.add_last()

    def add_last(self) -> PlacedVideo:
        """Write the packets of the episode that `add` was last given. Each call adds a copy.

        Episodes could share one stretch of a file, but LeRobot's editing tools expect none to.
        """
        try:
            self._append(self._last)
        except av.FFmpegError as error:
            # So that it is not put down to the video that is being read.
            raise OSError(error.errno, error.strerror) from None
        first = self._frames - sum(len(run.clip.frames) for run in self._last)
        prefix = f"videos/{self._key}/"
        times = {
            f"{prefix}from_timestamp": float(first / self._fps),
            f"{prefix}to_timestamp": float(self._frames / self._fps),
        }
        return PlacedVideo(self._files.place(prefix) | times, self._last_pixels)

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
                "video.fps": self._rate_hz,
                "video.channels": 3,
                "video.is_depth_map": False,
                "has_audio": False,
            },
        }

    def close(self) -> None:
        self._last_sources.close()
        self._close_file()

    def _close_file(self) -> None:
        container, self._container = self._container, None
        if container:
            container.close()

    def _copied(self, clip: Clip, lead_in: int, sources: ExitStack) -> list[_PacketRun]:
        """Find a clip's packets, or none if it has to be encoded again.

        If the keyframe that it needs is more than `lead_in` frames before it, the frames up to its
        next keyframe are encoded again.
        """
        run = self._packets(clip, sources) if self._suits(clip) else None
        if not run or len(run.packets) <= lead_in + len(clip.frames):
            return [run] if run else []
        own = run.packets[-len(clip.frames) :]
        cut = next((place for place, packet in enumerate(own) if packet.is_keyframe), None)
        if cut is None:
            return []
        # At the source's rate, which is among the decoder's parameters.
        rate = run.stream.average_rate or self._fps
        head = self._encoded(replace(clip, frames=clip.frames[:cut]), rate, sources)
        tail = _PacketRun(replace(clip, frames=clip.frames[cut:]), run.stream, own[cut:])
        return [head, tail] if head.header == tail.header else []

    def _encoded(self, clip: Clip, fps: Fraction, sources: ExitStack) -> _PacketRun:
        with video_writer(self._scratch, clip.view.size, fps) as write:
            for image in clip.images():
                write(image)
        copy = Clip(self._scratch, np.arange(len(clip.frames)), replace(clip.view, crop=None))
        if run := self._packets(copy, sources):
            return run
        raise DemoforgeError(f"{self._key} was not encoded frame for frame.")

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

    def _packets(self, clip: Clip, sources: ExitStack) -> _PacketRun | None:
        container, stream = sources.enter_context(opened(clip.path))
        first, last = int(clip.frames[0]), int(clip.frames[-1])
        packets = _packets_to_copy(container.demux(stream), first, last)
        return _PacketRun(clip, stream, packets) if packets else None

    def _append(self, runs: list[_PacketRun]) -> None:
        packets = [packet for run in runs for packet in run.packets]
        size, source = sum(packet.size for packet in packets), runs[0].stream
        tick = Fraction(1, self._fps.numerator * _TICKS_A_FRAME)
        ticks = self._fps.denominator * _TICKS_A_FRAME
        fits = self._files.has_room(size) and self._frames + len(packets) <= _MAX_FILE_S * self._fps
        if not fits or runs[0].header != self._header:
            self._close_file()
            options = {"video_track_timescale": str(tick.denominator)}
            self._container = av.open(str(self._files.next()), "w", "mp4", options=options)
            self._stream = self._container.add_stream_from_template(source, opaque=True)
            self._stream.time_base = tick
            self._codec = self._codec or source.codec.canonical_name
            self._header, self._frames = runs[0].header, 0
        for packet in packets:
            packet.stream, packet.time_base = self._stream, tick
            packet.pts = packet.dts = self._frames * ticks
            packet.duration = ticks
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
