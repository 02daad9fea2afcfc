"""A take from a format that has one row of everything for each step."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal

import numpy as np

from demoforge_core.config.base import parse, unused_name, unused_names
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import Channel, FrameStream, VectorStream
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.meta import TakeMeta
from demoforge_data.take.vectors.layout import STAMP, TIME

MAX_STEPS = 10**6
MAX_COLUMNS = 1024
"""Of a channel, each of whose columns is an HDF5 dataset."""

QuaternionOrder = Literal["wxyz", "xyzw"]


@dataclass(frozen=True)
class Hints:
    """What a file may not say, or say wrongly."""

    rate_hz: float | None = None
    quaternions: QuaternionOrder | None = None


@dataclass
class Steps:
    """Filled in by a reader."""

    t: Array
    rate_hz: float
    arms: dict[str, ArmStreams] = field(default_factory=dict)
    joint_names: dict[str, Sequence[str]] = field(default_factory=dict)
    objects: dict[str, VectorStream] = field(default_factory=dict)
    cameras: dict[str, FrameStream] = field(default_factory=dict)
    channels: dict[str, Channel] = field(default_factory=dict)

    def add_channel(self, name: str, t: Array, values: Array, columns: Sequence[str] = ()) -> None:
        """Any text will do for the names. Without `columns`, they are numbered."""
        values = values.reshape(len(t), -1)
        numbered = [f"v{number}" for number in range(values.shape[1])]
        names = unused_names(columns or numbered, [TIME, STAMP])
        self.channels[unused_name(name, self.channels)] = Channel(t, values, names)

    def take(self, name: str, file: Path, **said: Any) -> Take:
        """Unless a date is `said`, the take's is that of its file."""
        started_at = datetime.fromtimestamp(int(file.stat().st_mtime)).astimezone()
        duration_s = float(self.t[np.isfinite(self.t)].max(initial=0))
        content = {
            "take_name": name,
            "started_at": started_at,
            "stopped_at": started_at + timedelta(seconds=min(duration_s, 1e9)),
            "duration_s": duration_s,
            "source": "imported",
            "sample_rate_hz": self.rate_hz,
            "camera_fps": self.rate_hz if self.cameras else None,
            "arms": {arm: {"joint_names": self.joint_names.get(arm, ())} for arm in self.arms},
            "object_names": tuple(self.objects),
        }
        meta = parse(TakeMeta, content | said, name)
        return Take(meta, self.arms, None, self.cameras, self.objects, self.channels)


def trailing_number(name: str) -> int:
    """A name without one sorts last."""
    match = re.search(r"[0-9]{1,18}$", name)
    return int(match[0]) if match else 2**63


def numbering_gaps(kind: str, numbers: Sequence[int]) -> list[str]:
    """A warning, if the sorted numbers do not run from zero."""
    first = next((place for place, number in enumerate(numbers) if number != place), None)
    return [] if first is None else [f"The numbering has gaps: there is no {kind}{first}."]
