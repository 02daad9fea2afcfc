"""The controllers and the head in an Isaac Teleop MCAP, whose messages are FlatBuffers."""

import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from flatbuffers.table import Table
from mcap.exceptions import McapError
from mcap.reader import NonSeekingReader

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.tracked_input import HEAD, SIDES, Controls, TrackedPose
from demoforge_record.playback.schedule import Heard

_PARTS = {"left_controller": "left", "right_controller": "right", "head": HEAD}
_SCHEMAS = ("core.ControllerSnapshotRecord", "core.HeadPoseRecord")

_OFFSET, _FLAG = struct.Struct("<I"), struct.Struct("<?")
_TIMES = struct.Struct("<3q")
_POSE, _VALID_POSE, _INPUTS = struct.Struct("<7f"), struct.Struct("<7f?"), struct.Struct("<4?4f")
_FAULTS = (McapError, struct.error, TypeError, ValueError, IndexError, OverflowError, MemoryError)


def read(path: Path, episode: int) -> Iterator[Heard] | None:
    """Read the input in an MCAP with Isaac Teleop's profile. Such a file has no episodes."""
    return _messages(path) if _has_teleop_profile(path) else None


def _has_teleop_profile(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return NonSeekingReader(file).get_header().profile == "teleop"
    except (OSError, *_FAULTS):
        return False


def _messages(path: Path) -> Iterator[Heard]:
    """Yield the samples of both controllers and the head.

    A hand's pose is its aim pose, as in Isaac Sim. The channels may have any base name.
    """
    grips = dict.fromkeys(SIDES, Controls())
    try:
        with path.open("rb") as file:
            for schema, channel, message in NonSeekingReader(file).iter_messages(
                log_time_order=False
            ):
                part = _PARTS.get(channel.topic.rpartition("/")[2])
                if part and schema and schema.name in _SCHEMAS:
                    yield from _samples(part, message.data, message.log_time, grips)
    except _FAULTS as error:
        raise DemoforgeError(f"{path}: damaged or cut off ({type(error).__name__}).") from None


def _samples(part: str, data: bytes, logged_ns: int, grips: dict[Any, Controls]) -> Iterator[Heard]:
    """Decode one message.

    A controller that is absent keeps its last grip, and so counts as lost and not as dead.
    """
    record = Table(data, _OFFSET.unpack_from(data)[0])
    times = _field(record, 1, _TIMES)
    stamp_ns = times[1] if times and times[1] else logged_ns
    if not (place := _place(record, 0)):
        if part in grips:
            yield part, Controls(stamp_ns, grips[part].trigger, grips[part].squeeze)
        return
    table = Table(data, record.Indirect(place))
    if part == HEAD:
        pose, valid = _field(table, 0, _POSE), any(_field(table, 1, _FLAG))
    else:
        aim = _field(table, 1, _VALID_POSE)
        pose, valid = aim[:7], any(aim[7:])
    if pose and valid:
        yield part, TrackedPose(stamp_ns, np.array(pose))
    if part != HEAD and (inputs := _field(table, 2, _INPUTS)):
        *buttons, stick_x, stick_y, squeeze, trigger = inputs
        if all(map(math.isfinite, inputs)):
            grips[part] = Controls(stamp_ns, trigger, squeeze, stick_x, stick_y, *buttons)
            yield part, grips[part]


def _place(table: Any, field: int) -> int:
    """Find a field's offset in the buffer, or return 0 if it was left out."""
    offset = table.Offset(4 + 2 * field)
    return int(offset and offset + table.Pos)


def _field(table: Any, field: int, layout: struct.Struct) -> tuple[Any, ...]:
    place = _place(table, field)
    return layout.unpack_from(table.Bytes, place) if place else ()
