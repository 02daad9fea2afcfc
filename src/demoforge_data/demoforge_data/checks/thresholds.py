"""The limits that the checks apply."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveFloat

from demoforge_core.config.base import Config, parse
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.streams import limits as stream_limits

Ignorable = Literal[
    "checksums",
    "stray_files",
    "declared_counts",
    "unequal_columns",
    "non_finite",
    "quaternions",
    "stale_layout",
    "time_backwards",
    "gaps",
    "wrong_rate",
    "mixed_clocks",
    "stamped_late",
    "stamped_early",
    "sim_state",
    "kinematics",
    "tracking",
    "joint_limits",
    "jumps",
    "velocities",
    "gripper",
    "unlike_peers",
    "video_motion",
    "same_video",
    "swapped_cameras",
    "flipped_video",
    "video_rate",
    "black_video",
    "frozen_video",
    "assets",
    "duplicates",
    "problems",
    "regrasps",
    "idle_start",
    "long_take",
]


class Thresholds(Config):
    ignore: tuple[Ignorable, ...] = ()
    max_gap_s: PositiveFloat | None = None
    """By default 0.15 s or three periods, and on an exact grid any missing tick."""
    max_leader_gap_s: PositiveFloat = stream_limits.MAX_SILENCE_S
    max_missing_end_s: PositiveFloat = stream_limits.MAX_SILENCE_S
    """How late a stream may begin, and how early it may end."""
    rates_hz: dict[str, PositiveFloat] = {}
    """By group, where the take declares none or another is expected."""
    rate_tolerance: PositiveFloat = stream_limits.RATE_TOLERANCE
    rate_spread: PositiveFloat = 0.2
    """How far a stream's rate may be from that of the other takes, as a fraction."""
    max_clock_offset_s: PositiveFloat = stream_limits.MAX_CLOCK_OFFSET_S
    max_lateness_s: PositiveFloat = 0.15
    max_tracking_lag_s: PositiveFloat = 0.35
    joint_tolerance: PositiveFloat = 0.01
    """From the simulator's state, in radians or metres."""
    tool_tolerance_m: PositiveFloat = 0.01
    """From forward kinematics. For the orientation, each metre allows three radians."""
    max_tracking_error: PositiveFloat = 0.5
    """How far contact may hold a joint from its command, in radians."""
    max_joint_speed: PositiveFloat = 10.0
    """In rad/s. A sudden step that is faster is a jump."""
    max_video_shift_s: PositiveFloat = 0.2
    quaternion_tolerance: PositiveFloat = 1e-3
    layout_tolerance_m: PositiveFloat = 0.01
    black_level: PositiveFloat = 16
    """Of 255."""
    max_black_s: PositiveFloat = 0.3
    max_frozen_s: PositiveFloat = stream_limits.MAX_FROZEN_S
    min_motion: PositiveFloat = stream_limits.MIN_MOTION
    """In radians of any joint, or in metres of the tool where a take has no joints."""
    max_idle_start_s: PositiveFloat = 2.0
    long_take_ratio: PositiveFloat = 1.5
    """To the median take."""


def load_thresholds(path: Path | None) -> Thresholds:
    return Thresholds() if path is None else parse(Thresholds, read_yaml(path), str(path))
