"""Each camera's frame table, and the video that it describes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.series import FrameStream, Stream
from demoforge_data.stats.moments import Spread
from demoforge_data.stats.rates import Rate, mean_rate
from demoforge_data.video.h264 import opened


@dataclass(frozen=True)
class VideoFormat:
    codec: str
    width: int
    height: int
    pixel_format: str
    fps: float

    def __str__(self) -> str:
        return f"{self.width}x{self.height} {self.codec} {self.pixel_format} at {self.fps:.4g} fps"


@dataclass(frozen=True)
class TakeCameraStats:
    """The figures of one camera in one take."""

    frames: int
    """Within the trim."""
    rate_hz: float
    max_state_lookup_dt_s: float | None
    """The farthest that a frame is from the nearest row of the state."""
    recorded_frames: int
    video_frames: int | None
    """None, like `format`, if the video is missing or damaged."""
    format: VideoFormat | None

    @classmethod
    def of(
        cls, frames: FrameStream, recorded: int, state: Stream | None, video: Path | None
    ) -> "TakeCameraStats":
        t, farthest = frames.t[np.isfinite(frames.t)], None
        if state and len(t):
            farthest = float(np.abs(state.t[state.nearest(t)] - t).max())
        return cls(len(frames), mean_rate(t), farthest, recorded, *_examine(video))


@dataclass(frozen=True)
class CameraStats:
    frames: int
    videos: int
    videos_matching_table: int
    """Those that hold exactly as many frames as their table has rows."""
    formats: list[VideoFormat]
    mean_rate_hz: Spread | None
    median_dt_ms: float
    max_dt_ms: float
    playback_speed: Spread | None
    """The video's stated rate over the measured one. Above 1, it plays too fast."""
    max_state_lookup_dt_s: float | None
    takes_with_other_count: int
    """Than the first camera's."""
    count_difference: Spread | None

    @classmethod
    def of(
        cls, takes: Sequence[TakeCameraStats], rate: Rate, differences: Sequence[int]
    ) -> "CameraStats":
        lookup = Spread.of(take.max_state_lookup_dt_s for take in takes)
        return cls(
            frames=sum(take.frames for take in takes),
            videos=sum(take.format is not None for take in takes),
            videos_matching_table=sum(take.video_frames == take.recorded_frames for take in takes),
            formats=list(dict.fromkeys(take.format for take in takes if take.format)),
            mean_rate_hz=rate.mean_rate_hz,
            median_dt_ms=rate.median_dt_ms,
            max_dt_ms=rate.max_gap_ms,
            playback_speed=Spread.of(
                t.format.fps / t.rate_hz for t in takes if t.format and t.rate_hz
            ),
            max_state_lookup_dt_s=lookup.max if lookup else None,
            takes_with_other_count=sum(map(bool, differences)),
            count_difference=Spread.of(differences),
        )


def _examine(video: Path | None) -> tuple[int | None, VideoFormat | None]:
    if video is None or not video.is_file():
        return None, None
    try:
        with opened(video) as (container, stream):
            frames = sum(bool(p.size) and not p.is_corrupt for p in container.demux(stream))
            if not (codec := stream.codec_context):
                return None, None
            fps = float(stream.average_rate or math.nan)
            return frames, VideoFormat(codec.name, codec.width, codec.height, codec.pix_fmt, fps)
    except DemoforgeError:
        return None, None
