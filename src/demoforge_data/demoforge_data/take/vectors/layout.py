"""Which columns of which group hold each stream. Names and order are the reference rig's."""

import itertools
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from typing import Generic, TypeAlias, TypeVar

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import (
    ControlStream,
    FrameStream,
    GripperStream,
    JointStream,
    ServoStream,
    StateStream,
    Stream,
    VectorStream,
)

S = TypeVar("S", bound=Stream)
Columns: TypeAlias = dict[str, Array]
Tables: TypeAlias = dict[str, Columns]

TIME = "t_rel_s"
STAMP = "stamp_s"
POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
WRENCH = ("fx", "fy", "fz", "tx", "ty", "tz")

META = "sim_meta"
SCENE = "sim_scene"
OBJECTS = "sim_object_poses"
FRAME_CAPTURE = "sim_frame_capture"
SYNCHRONIZED = "synchronized"
DERIVED = (SYNCHRONIZED, FRAME_CAPTURE)
FRAMES = "_frames"
"""Follows a camera's name."""
CHANNELS = "channels/"
"""Precedes a channel's name."""


@dataclass(frozen=True)
class Numbered:
    """A field with as many columns as it has values: q1, q2 and so on."""

    prefix: str
    first: int = 1

    def name(self, index: int) -> str:
        return f"{self.prefix}{self.first + index}"


Names: TypeAlias = str | tuple[str, ...] | Numbered


def spread(names: Names, values: Array | None) -> Columns:
    """Split an array into columns by name."""
    if values is None:
        return {}
    if isinstance(names, str):
        return {names: values}
    if isinstance(names, Numbered):
        names = tuple(map(names.name, range(values.shape[1])))
    return dict(zip(names, values.T, strict=True))


def gather(names: Names, columns: Mapping[str, Array]) -> Array | None:
    """Join named columns into an array, or return None if one is missing."""
    if isinstance(names, str):
        return columns.get(names)
    if isinstance(names, Numbered):
        names = tuple(itertools.takewhile(columns.__contains__, map(names.name, itertools.count())))
    if not names or any(name not in columns for name in names):
        return None
    return np.array([columns[name] for name in names]).T.copy()


class Group(Generic[S]):
    def __init__(self, name: str, stream: type[S], **columns: Names) -> None:
        self.name = name
        self._stream = stream
        self._columns: dict[str, Names] = {"t": TIME, **columns}

    def to_columns(self, stream: S) -> Columns:
        columns: Columns = {}
        for field, names in self._columns.items():
            columns |= spread(names, getattr(stream, field))
        return columns

    def to_stream(self, columns: Mapping[str, Array]) -> S:
        arrays = {field: gather(names, columns) for field, names in self._columns.items()}
        for field in fields(self._stream):
            if field.default is MISSING and arrays[field.name] is None:
                raise DemoforgeError(f"{self.name} lacks its {field.name} columns")
        return self._stream(**arrays)  # type: ignore[arg-type]


_Q, _QD = Numbered("q"), Numbered("qd")

ARM_GROUPS: dict[str, Group] = {  # type: ignore[type-arg]
    "leader": Group("gello_joint_states", JointStream, position=_Q, velocity=_QD, stamp=STAMP),
    "joints": Group(
        "ur_joint_states",
        JointStream,
        position=_Q,
        velocity=_QD,
        effort=Numbered("eff"),
        stamp=STAMP,
    ),
    "command": Group("command", JointStream, position=Numbered("cmd")),
    "gripper": Group(
        "gripper",
        GripperStream,
        trigger="gello_grip",
        command="grip_cmd",
        position="grip_pos",
        finger_commands=Numbered("finger_cmd"),
        finger_positions=Numbered("finger_pos"),
    ),
    "wrench": Group("wrench", VectorStream, values=WRENCH, stamp=STAMP),
    "tcp": Group("tcp_pose", VectorStream, values=POSE, stamp=STAMP),
    "target": Group("target_pose", VectorStream, values=POSE),
    "control": Group(
        "sim_control",
        ControlStream,
        engaged="engaged",
        mode="eef_state_code",
        pos_scale="pos_scale",
        sigma_min="sigma_min",
        gamma="gamma",
        ls_scale="ls_scale",
        success="task_success",
        sim_time="sim_t",
        tick="tick",
        driver="driver",
    ),
    "leader_filtered": Group("sim_leader_filtered", JointStream, position=Numbered("qf")),
    "servo_inputs": Group(
        "sim_servo_inputs",
        ServoStream,
        tick="tick",
        duration_ticks="duration_ticks",
        position=Numbered("target"),
        gripper="grip_target",
        fingers=Numbered("finger_target"),
    ),
}
"""By field of ArmStreams. With several arms, each arm's groups sit under its name."""

STATE = Group(
    "sim_mj_state",
    StateStream,
    sim_time="sim_t",
    tick="tick",
    qpos=Numbered("qpos", 0),
    qvel=Numbered("qvel", 0),
    ctrl=Numbered("ctrl", 0),
)

INNER = (
    STATE.name,
    *(ARM_GROUPS[name].name for name in ("leader", "leader_filtered", "control", "servo_inputs")),
)
"""The workings of the rig and the simulator, which a policy never sees."""


def frames_group(camera: str) -> Group[FrameStream]:
    return Group(camera + FRAMES, FrameStream, index="frame_idx", stamp=STAMP)


def object_group(name: str) -> Group[VectorStream]:
    """Describe one object's share of the group that all objects are in."""
    stem = name.replace("/", ".")  # In HDF5, the slash in a part's name would make a group.
    return Group(OBJECTS, VectorStream, values=tuple(f"{stem}_{part}" for part in POSE))


def arm_folder(arm: str, arm_count: int) -> str:
    return f"{arm}/" if arm_count > 1 else ""
