"""A take from a format that has one row of everything for each step."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from demoforge_core.config.base import parse, unused_name, unused_names
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import (
    Channel,
    FrameStream,
    GripperStream,
    JointStream,
    VectorStream,
)
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.meta import TakeMeta
from demoforge_data.take.vectors.layout import STAMP, TIME

MAX_STEPS = 10**6
MAX_COLUMNS = 1024
"""Of a channel, each of whose columns is an HDF5 dataset."""


@dataclass
class Steps:
    """The streams of one demonstration, which a reader fills in and then turns into a take."""

    t: Array
    rate_hz: float
    arms: dict[str, ArmStreams] = field(default_factory=dict)
    joint_names: dict[str, Sequence[str]] = field(default_factory=dict)
    objects: dict[str, VectorStream] = field(default_factory=dict)
    cameras: dict[str, FrameStream] = field(default_factory=dict)
    channels: dict[str, Channel] = field(default_factory=dict)

    def add_arm(
        self,
        name: str,
        joint_names: Sequence[str],
        positions: ArrayLike,
        commands: ArrayLike | None = None,
        gripper: ArrayLike | None = None,
    ) -> None:
        """Add an arm, with a row of each array for each step.

        Args:
            positions: The measured joints, in radians.
            commands: The joints that were asked for, in radians.
            gripper: What was asked of the gripper, from 0 (open) to 1 (closed).
        """
        t, shape = self.t, (len(self.t), len(joint_names))
        arm = ArmStreams(joints=JointStream(t, _rows("positions", positions, shape)))
        if commands is not None:
            arm = replace(arm, command=JointStream(t, _rows("commands", commands, shape)))
        if gripper is not None:
            closing = _rows("gripper", gripper, shape[:1])
            arm = replace(arm, gripper=GripperStream(t, command=closing))
        name = unused_name(name, self.arms)
        self.arms[name], self.joint_names[name] = arm, joint_names

    def add_camera(self, name: str) -> None:
        """Add a camera with a frame for each step. Its source's `frames` gives the images."""
        index = np.arange(len(self.t), dtype=float)
        self.cameras[unused_name(name, self.cameras)] = FrameStream(self.t, index)

    def add_channel(self, name: str, t: Array, values: Array, columns: Sequence[str] = ()) -> None:
        """Add a stream under any name. Without `columns`, they are numbered."""
        values = values.reshape(len(t), -1)
        numbered = [f"v{number}" for number in range(values.shape[1])]
        names = unused_names(columns or numbered, [TIME, STAMP])
        self.channels[unused_name(name, self.channels)] = Channel(t, values, names)

    def take(self, name: str, file: Path, **said: Any) -> Take:
        """Make the take. `said` are fields of its meta; its date is its file's unless given."""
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


def _rows(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    rows = np.asarray(values, float)
    if rows.shape != shape:
        raise DemoforgeError(f"{name} has shape {rows.shape}, and the steps need {shape}.")
    return rows


def trailing_number(name: str) -> int:
    """Return the number that ends a name. A name without one sorts last."""
    match = re.search(r"[0-9]{1,18}$", name)
    return int(match[0]) if match else 2**63


def numbering_gaps(kind: str, numbers: Sequence[int]) -> list[str]:
    """Warn if the sorted numbers do not run from zero."""
    first = next((place for place, number in enumerate(numbers) if number != place), None)
    return [] if first is None else [f"The numbering has gaps: there is no {kind}{first}."]
