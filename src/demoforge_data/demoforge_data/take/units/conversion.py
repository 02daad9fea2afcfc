"""Converts an arm's streams to our conventions, and marks those that cannot be."""

from dataclasses import replace
from typing import Any

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.pose_arrays import flatten_all, unflatten_all
from demoforge_core.geometry.poses import Array, invert, unflatten
from demoforge_core.streams.series import JointStream, VectorStream
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.units.stated import (
    IN_BASE,
    IN_WORLD,
    OURS,
    ArmUnits,
    GripperEnds,
    JointUnits,
    PoseUnits,
    Quantity,
    ToolFrame,
)

_RADIANS = {"rad": 1.0, "deg": np.pi / 180}
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_GRIPPER_FIELDS = {"gripper": "position", "gripper_command": "command"}


def quantities(arm: ArmStreams) -> dict[Quantity, Array]:
    """Give the values of each stream that needs a unit, if the arm has it."""
    found: dict[Quantity, Array | None] = {
        "joints": arm.joints.position if arm.joints else None,
        "command": arm.command.position if arm.command else None,
        "gripper": arm.gripper.position if arm.gripper else None,
        "gripper_command": arm.gripper.command if arm.gripper else None,
        "tcp": arm.tcp.values if arm.tcp else None,
        "target": arm.target.values if arm.target else None,
    }
    return {name: values for name, values in found.items() if values is not None}


def converted(take: Take, arm: str, units: ArmUnits) -> Take:
    """Convert an arm whose streams are as its source had them. What `units` omits is unknown."""
    streams, present = take.arms[arm], quantities(take.arms[arm])
    unknown: list[Quantity] = [name for name in present if getattr(units, name) is None]
    if units.base_pose is None:
        unknown.append("base_pose")
    frame = _tool_frame(units, arm)
    streams = replace(
        streams,
        joints=_joints(streams.joints, units.joints, f"{arm}'s joints"),
        command=_joints(streams.command, units.command, f"{arm}'s command"),
        tcp=_poses(streams.tcp, units.tcp, units.base_pose),
        target=_poses(streams.target, units.target, units.base_pose),
    )
    if gripper := streams.gripper:
        closures = {
            field: np.clip(closure(values, ends), 0, 1)
            for name, field in _GRIPPER_FIELDS.items()
            if (ends := getattr(units, name)) and (values := getattr(gripper, field)) is not None
        }
        streams = replace(streams, gripper=replace(gripper, **closures))
    said = {"unknown": tuple(unknown), "tool_frame": frame, "base_pose": units.base_pose}
    return take.with_arm(arm, streams, **said, source_units=units)


def unconverted(take: Take, arm: str) -> Take:
    """Undo `converted`, so that an arm's streams can be converted by other units."""
    streams = take.arms[arm]
    units = take.meta.arms[arm].source_units or present_units(take, arm)
    changes: dict[str, Any] = {}
    for name in ("joints", "command"):
        if (stream := getattr(streams, name)) and (stated := getattr(units, name)):
            scale, offset = scale_and_offset(stated, stream.position.shape[1], name)
            changes[name] = _scaled(stream, 1 / scale, -offset / scale)
    for name in ("tcp", "target"):
        if (stream := getattr(streams, name)) and (stated := getattr(units, name)):
            values = _source_poses(stream.values, stated, units.base_pose)
            changes[name] = replace(stream, values=values)
    if gripper := streams.gripper:
        values_by_field = {
            field: between(values, ends)
            for name, field in _GRIPPER_FIELDS.items()
            if (ends := getattr(units, name)) and (values := getattr(gripper, field)) is not None
        }
        changes["gripper"] = replace(gripper, **values_by_field)
    return take.with_arm(arm, replace(streams, **changes), source_units=units)


def present_units(take: Take, arm: str) -> ArmUnits:
    """Say what an arm's streams are in now: our conventions, but for those that are unknown."""
    stated = take.meta.arms[arm]
    poses = IN_WORLD if stated.tool_frame == "world" else IN_BASE
    known = {"tcp": poses, "target": poses, "base_pose": stated.base_pose}
    return OURS.model_copy(update=known | dict.fromkeys(stated.unknown))


def closure(values: Array, ends: GripperEnds) -> Array:
    """Scale a gripper's values, so that 0 is open and 1 is closed. Nothing is clipped."""
    return (values - ends.open) / (ends.closed - ends.open) + 0.0


def between(closures: Array, ends: GripperEnds) -> Array:
    """Undo `closure`."""
    return ends.open + closures * (ends.closed - ends.open)


def _tool_frame(units: ArmUnits, arm: str) -> ToolFrame:
    """Name the frame that the tool's poses end in: the base's, wherever that can be reached."""
    frames = {poses.frame for poses in (units.tcp, units.target) if poses}
    if units.base_pose is not None or "world" not in frames:
        return "base"
    if "base" in frames:
        raise DemoforgeError(f"{arm}'s tcp and target are in different frames. Give its base_pose.")
    return "world"


def _joints(stream: JointStream | None, units: JointUnits | None, what: str) -> JointStream | None:
    if not (stream and units):
        return stream
    return _scaled(stream, *scale_and_offset(units, stream.position.shape[1], what))


def scale_and_offset(units: JointUnits, count: int, what: str) -> tuple[Array, Array]:
    """Give the line from `count` joints' values to radians. `what` names them in an error."""
    for key, values in (("scale", units.scale), ("offset", units.offset)):
        if isinstance(values, tuple) and len(values) != count:
            raise DemoforgeError(f"{what}: {key} has {len(values)} values for {count} joints.")
    return np.asarray(units.scale) * _RADIANS[units.unit], np.asarray(units.offset)


def _scaled(stream: JointStream, scale: Array, offset: Array) -> JointStream:
    velocity = None if stream.velocity is None else stream.velocity * scale
    effort = None if stream.effort is None else stream.effort * np.sign(scale)
    return replace(
        stream, position=stream.position * scale + offset, velocity=velocity, effort=effort
    )


def _poses(
    stream: VectorStream | None, units: PoseUnits | None, base_pose: tuple[float, ...] | None
) -> VectorStream | None:
    if not (stream and units):
        return stream
    quaternions = stream.values[:, 3:]
    if units.quaternions == "wxyz":
        quaternions = np.roll(quaternions, -1, axis=1)
    flat = np.hstack([stream.values[:, :3] * _METRES[units.unit], quaternions])
    if units.frame == "world" and base_pose is not None:
        flat = _seen_from(invert(unflatten(np.array(base_pose))), flat)
    return replace(stream, values=flat)


def _source_poses(flat: Array, units: PoseUnits, base_pose: tuple[float, ...] | None) -> Array:
    if units.frame == "world" and base_pose is not None:
        flat = _seen_from(unflatten(np.array(base_pose)), flat)
    quaternions = np.roll(flat[:, 3:], 1, axis=1) if units.quaternions == "wxyz" else flat[:, 3:]
    return np.hstack([flat[:, :3] / _METRES[units.unit], quaternions])


def _seen_from(a_T_b: Array, b_T_tool: Array) -> Array:
    """Give flat poses in another frame. A mere shift leaves the quaternions as they are."""
    if np.array_equal(a_T_b[:3, :3], np.eye(3)):
        return np.hstack([b_T_tool[:, :3] + a_T_b[:3, 3], b_T_tool[:, 3:]])
    with np.errstate(all="ignore"):
        return flatten_all(a_T_b @ unflatten_all(b_T_tool))
