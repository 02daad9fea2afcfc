"""A take from a format that has one row of everything for each step."""

import re
from collections.abc import Mapping, Sequence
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
from demoforge_data.take.source_record import SourceArray, SourceRecord, SourceVector, VectorPart
from demoforge_data.take.units.conversion import converted
from demoforge_data.take.units.stated import OURS, ArmUnits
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
    units: dict[str, ArmUnits] = field(default_factory=dict)
    """By arm, what the source says that its streams are in. The rest are marked as unknown."""
    finger_names: dict[str, Sequence[str]] = field(default_factory=dict)
    record: SourceRecord = field(default_factory=SourceRecord)

    def add_arm(
        self,
        name: str,
        joint_names: Sequence[str],
        positions: ArrayLike,
        commands: ArrayLike | None = None,
        gripper: ArrayLike | None = None,
        known: bool = True,
    ) -> None:
        """Add an arm, with a row of each array for each step.

        Args:
            positions: The measured joints, in radians.
            commands: The joints that were asked for, in radians.
            gripper: What was asked of the gripper, from 0 (open) to 1 (closed).
            known: False if they may be in other units. They are then marked as unknown.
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
        if known:
            self.units[name] = OURS

    def add_camera(self, name: str) -> None:
        """Add a camera with a frame for each step. Its source's `frames` gives the images."""
        index = np.arange(len(self.t), dtype=float)
        self.cameras[unused_name(name, self.cameras)] = FrameStream(self.t, index)

    def add_channel(self, name: str, t: Array, values: Array, columns: Sequence[str] = ()) -> str:
        """Add a stream under any name, and return the safe name that it gets.

        Without `columns`, they are numbered.
        """
        values = values.reshape(len(t), -1)
        numbered = [f"v{number}" for number in range(values.shape[1])]
        names = unused_names(columns or numbered, [TIME, STAMP])
        channel = unused_name(name, self.channels)
        self.channels[channel] = Channel(t, values, names)
        return channel

    def keep_array(
        self, key: str, values: Array, names: Sequence[str] = (), name: str = "", lead: int = 0
    ) -> str:
        """Add a channel that an export hands on under its key, and return the channel's name.

        Args:
            key: Its path or feature name in the source, which also names the channel by default.
            values: With the source's shape, and a row for each step.
            lead: 1 if each row follows its step's action.
        """
        lead_s = lead / self.rate_hz
        t = self.t if len(values) == len(self.t) else np.arange(len(values)) / self.rate_hz
        channel = self.add_channel(name or key, t + lead_s, values, names)
        array = SourceArray(key=key, names=tuple(names), shape=values.shape[1:], lead_s=lead_s)
        self.keep(arrays=self.record.arrays | {channel: array})
        return channel

    def keep_action(
        self, key: str, values: Array, names: Sequence[str], arms: Mapping[str, VectorPart]
    ) -> None:
        """Keep the source's action whole. `arms` says what its columns are, where that is known."""
        channel = self.keep_array(key, values, names)
        self.keep(action=SourceVector(channel=channel, arms=dict(arms)))

    def keep_state(
        self, key: str, values: Array, names: Sequence[str], arms: Mapping[str, VectorPart]
    ) -> None:
        """Keep the source's state vector whole, as `keep_action` does its action."""
        channel = self.keep_array(key, values, names, "state")
        self.keep(state=SourceVector(channel=channel, arms=dict(arms)))

    def keep(self, **fields: Any) -> None:
        """Set fields of the take's `SourceRecord`."""
        self.record = self.record.model_copy(update=fields)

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
            "arms": {
                arm: {
                    "joint_names": self.joint_names.get(arm, ()),
                    "finger_names": self.finger_names.get(arm, ()),
                }
                for arm in self.arms
            },
            "source_record": self.record,
            "object_names": tuple(self.objects),
        }
        meta = parse(TakeMeta, content | said, name)
        take = Take(meta, self.arms, None, self.cameras, self.objects, self.channels)
        for arm in self.arms:
            take = converted(take, arm, self.units.get(arm, ArmUnits()))
        return take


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
