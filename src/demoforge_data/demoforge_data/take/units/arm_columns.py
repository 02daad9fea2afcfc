"""Changes which of a source's columns an arm's streams hold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

from demoforge_core.config.base import unused_name, unused_names
from demoforge_core.errors import UnknownNameError
from demoforge_core.streams.series import Channel, GripperStream, JointStream
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.meta import ArmMeta
from demoforge_data.take.source_record import SourceRecord, SourceVector, VectorPart
from demoforge_data.take.units.mapping import Column, ColumnMapping, MappingError
from demoforge_data.take.units.stated import ArmUnits, JointUnits
from demoforge_data.take.units.vector_streams import joint_names, with_action, with_state
from demoforge_data.take.vectors.layout import STAMP, TIME

Role = Literal["state", "action"]
S = TypeVar("S", ArmStreams, GripperStream)

_STREAMS: dict[Role, dict[str, str]] = {
    "state": {"joints": "joints", "tool_pose": "tcp"},
    "action": {"joints": "command", "tool_pose": "target", "tool_delta": "target"},
}
"""By kind of part, the stream that it fills."""
_GRIPPERS: dict[Role, tuple[str, str]] = {
    "state": ("gripper", "position"),
    "action": ("gripper_command", "command"),
}


def source_vector(take: Take, role: Role) -> SourceVector | None:
    vector: SourceVector | None = getattr(take.meta.source_record, role, None)
    return vector if vector and vector.channel in take.channels else None


def column_names(take: Take, vector: SourceVector) -> tuple[str, ...]:
    """Give the source's own names for a vector's columns, if it had any."""
    array = (take.meta.source_record or SourceRecord()).arrays.get(vector.channel)
    return array.names if array else ()


def with_columns(take: Take, arm: str, role: Role, given: ColumnMapping) -> Take:
    """Fill an unconverted arm's streams from a vector's columns. Their units become unknown.

    An arm that held one of those columns gives up all that it had of the vector.
    """
    vector = source_vector(take, role)
    if vector is None:
        raise MappingError(f"arms.{arm}.{role}: the source has no {role} vector.")
    channel, names = take.channels[vector.channel], column_names(take, vector)
    part = _part(given, names, len(channel.names), f"arms.{arm}.{role}")
    if vector.arms.get(arm) == part:
        return take
    parts = dict(vector.arms)
    for other, held in vector.arms.items():
        if other == arm or _used(held) & _used(part):
            take = _without(take, other, role, parts.pop(other))
    if arm not in take.arms:
        arms = take.meta.arms | {arm: ArmMeta(joint_names=(), source_units=ArmUnits())}
        meta = take.meta.model_copy(update={"arms": arms})
        take = replace(take, meta=meta, arms=take.arms | {arm: ArmStreams()})
    streams = _without(take, arm, role, part).arms[arm]
    if role == "state":
        streams = with_state(streams, channel.t, channel.values, part)
    else:
        # A delta is left to `restated`, since it needs the tool's pose in our units.
        plain = part.model_copy(update={"kind": "other"}) if part.kind == "tool_delta" else part
        streams = with_action(streams, channel.t, channel.values, plain)
    said: dict[str, object] = {}
    if part.kind == "joints" and (role == "state" or not streams.joints):
        said["joint_names"] = joint_names(names, part)
    take = _without(take, arm, role, part).with_arm(arm, streams, **said)
    return _with_parts(take, role, parts | {arm: part})


def with_joints(take: Take, arm: str, order: Sequence[int], gripper: int | None = None) -> Take:
    """Keep some of an unconverted arm's joints, in that order. The others go to a channel.

    Args:
        gripper: The joint that becomes the gripper, whose ends are then unknown.
    """
    streams, stated = take.arms[arm], take.meta.arms[arm]
    names, units = stated.joint_names, stated.source_units or ArmUnits()
    joints = streams.joints
    rest = [number for number in range(len(names)) if number not in (*order, gripper)]
    if joints and rest:
        columns = unused_names([names[number] for number in rest], [TIME, STAMP])
        others = Channel(joints.t, joints.position[:, rest], columns)
        name = unused_name(f"{arm}_other_joints", take.channels)
        take = replace(take, channels=take.channels | {name: others})
    by_role: dict[Role, JointStream | None] = {"state": joints, "action": streams.command}
    for role, stream in by_role.items():
        if not stream or stream.position.shape[1] != len(names):
            continue
        quantity = _STREAMS[role]["joints"]
        streams = _with(streams, quantity, _selected(stream, list(order)))
        if own := getattr(units, quantity):
            units = units.model_copy(update={quantity: _selected_units(own, order, len(names))})
        if gripper is not None:
            quantity, field = _GRIPPERS[role]
            held = streams.gripper or GripperStream(stream.t)
            values = stream.position[stream.latest(held.t), gripper]
            streams = replace(streams, gripper=_with(held, field, values))
            units = units.model_copy(update={quantity: None})
        vector = source_vector(take, role)
        if vector and (part := vector.arms.get(arm)) and part.kind == "joints":
            changes: dict[str, object] = {"columns": tuple(part.columns[n] for n in order)}
            if gripper is not None:
                changes["gripper"] = part.columns[gripper]
            take = _with_parts(take, role, vector.arms | {arm: part.model_copy(update=changes)})
    kept = tuple(names[number] for number in order)
    return take.with_arm(arm, streams, joint_names=kept, source_units=units)


def _with(holder: S, field: str, value: Any) -> S:
    return replace(holder, **{field: value})


def _selected(stream: JointStream, order: list[int]) -> JointStream:
    arrays = {name: getattr(stream, name) for name in ("position", "velocity", "effort")}
    return replace(stream, **{n: each[:, order] for n, each in arrays.items() if each is not None})


def _selected_units(units: JointUnits, order: Sequence[int], count: int) -> JointUnits:
    """Keep each joint's own scale and offset with it."""
    listed = {key: each for key, each in units if isinstance(each, tuple) and len(each) == count}
    return units.model_copy(update={k: tuple(each[n] for n in order) for k, each in listed.items()})


def _without(take: Take, arm: str, role: Role, part: VectorPart) -> Take:
    """Take away the streams that a part fills, and their units."""
    streams, units = take.arms[arm], take.meta.arms[arm].source_units or ArmUnits()
    if stream := _STREAMS[role].get(part.kind):
        streams, units = _with(streams, stream, None), units.model_copy(update={stream: None})
    if part.gripper is not None and streams.gripper:
        quantity, field = _GRIPPERS[role]
        left = _with(streams.gripper, field, None)
        is_empty = left.command is None and left.position is None
        streams = replace(streams, gripper=None if is_empty else left)
        units = units.model_copy(update={quantity: None})
    return take.with_arm(arm, streams, source_units=units)


def _with_parts(take: Take, role: Role, parts: dict[str, VectorPart]) -> Take:
    record = take.meta.source_record or SourceRecord()
    vector = getattr(record, role).model_copy(update={"arms": parts})
    return take.with_meta(source_record=record.model_copy(update={role: vector}))


def _used(part: VectorPart) -> set[int]:
    return {*part.columns, *([] if part.gripper is None else [part.gripper])}


def _part(given: ColumnMapping, names: Sequence[str], width: int, key: str) -> VectorPart:
    def place(column: Column) -> int:
        if isinstance(column, str) and column in names:
            return names.index(column)
        if isinstance(column, str) and names:
            raise MappingError(f"{key}: {UnknownNameError('column', column, names)}")
        if isinstance(column, str) or column >= width:
            raise MappingError(f"{key}: no column {column!r}. They are 0 to {width - 1}.")
        return column

    gripper = None if given.gripper is None else place(given.gripper)
    columns = tuple(map(place, given.columns))
    part = VectorPart(kind=given.kind, columns=columns, gripper=gripper, meaning=given.meaning)
    if len(_used(part)) < len([*part.columns, *([] if gripper is None else [gripper])]):
        raise MappingError(f"{key}: a column is there twice.")
    return part
