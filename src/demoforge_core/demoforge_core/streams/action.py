"""What a policy sees and does, as vectors. Exports, training and a running policy share it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt, model_validator

from demoforge_core.config.base import Config
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import GRIPPER

StateSpace = Literal["joints", "tool_pose"]
ActionSpace = Literal["joints", "tool_pose", "tool_delta"]
VectorSpace = Literal[ActionSpace, "recorded"]
"""`recorded` is an imported vector that is in none of our spaces."""

RATE_HZ = 30

_TOOL_COLUMNS = {
    "tool_pose": ("x", "y", "z", "qx", "qy", "qz", "qw"),
    "tool_delta": ("dx", "dy", "dz", "drx", "dry", "drz"),
}
_CONJUGATE = np.array([-1.0, -1.0, -1.0, 1.0])


@dataclass(frozen=True)
class ArmValues:
    """An arm's measured or commanded values, at one instant or with a row for each."""

    joints: Array | None = None
    tool_pose: Array | None = None
    """Flat, in the arm's base frame."""
    gripper: Array | None = None
    """A column for each of the layout's `gripper`."""


class ColumnUnits(Config):
    """What an arm's columns are in, where a robot's own software has other units than ours."""

    per_radian: tuple[float, ...]
    at_zero: tuple[float, ...]
    """Both for each joint: its column is `radians * per_radian + at_zero`."""
    open: float
    closed: float
    """The gripper's two ends."""

    @model_validator(mode="after")
    def _can_be_undone(self) -> Self:
        if 0 in self.per_radian or self.open == self.closed:
            raise ValueError("they would erase the motion of a joint or of the gripper.")
        return self


class ArmLayout(Config):
    joints: tuple[str, ...]
    gripper: tuple[str, ...] = (GRIPPER,)
    """Empty for an arm that has none."""
    usual_rotation: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)
    """Of q and -q, a tool pose gets the nearer to this, so it jumps only half a turn from here."""
    tool_frame: Literal["base", "world"] = "base"
    """It is the world only for imported poses whose base is not known."""
    units: ColumnUnits | None = None
    """None stands for radians, and a gripper from 0 (open) to 1 (closed)."""

    @model_validator(mode="after")
    def _has_a_unit_for_each_joint(self) -> Self:
        lists = (self.units.per_radian, self.units.at_zero) if self.units else ()
        if any(len(each) != len(self.joints) for each in lists):
            raise ValueError("units needs one per_radian and one at_zero for each joint.")
        return self

    def columns(self, space: VectorSpace) -> tuple[str, ...]:
        return (*_TOOL_COLUMNS.get(space, self.joints), *self.gripper)


class ActionDefinition(Config):
    """What the columns of a state or an action mean.

    A vector holds arm after arm, each with its gripper last.
    `tool_delta` leads from the measured pose to the target: a displacement, then a rotation
    vector, both along the axes of the arm's base. `ArmValues` are always in our units, and a
    vector is in its arms' `units`.
    """

    arms: dict[str, ArmLayout]
    action: VectorSpace = "joints"
    state: Literal[StateSpace, "recorded"] = "joints"
    rate_hz: PositiveInt | PositiveFloat = RATE_HZ
    source_action: tuple[str, ...] | None = None
    """The columns of an action that is handed on as its source recorded it."""
    source_state: tuple[str, ...] | None = None
    unknown: tuple[str, ...] = ()
    """What in the vectors is not known to be as described here. No policy can then be run."""

    @model_validator(mode="after")
    def _has_an_action(self) -> Self:
        if not (self.arms or self.source_action):
            raise ValueError("it has no arm, and so no action.")
        return self

    def state_names(self) -> list[str]:
        return self._names(self.state) if self.source_state is None else list(self.source_state)

    def action_names(self) -> list[str]:
        return self._names(self.action) if self.source_action is None else list(self.source_action)

    def with_our_names(self) -> Self:
        return self.model_copy(update={"source_action": None, "source_state": None})

    def observe(self, measured: Mapping[str, ArmValues]) -> Array:
        """Make the state vector."""
        return self._vector(self.state, measured, measured)

    def encode(
        self, commanded: Mapping[str, ArmValues], measured: Mapping[str, ArmValues]
    ) -> Array:
        """Make the action that asks for `commanded`, from where the arms are."""
        self._refuse_foreign_layout()
        return self._vector(self.action, commanded, measured)

    def decode(self, action: Array, measured: Mapping[str, ArmValues]) -> dict[str, ArmValues]:
        """Undo `encode`. A tool's quaternion comes out with unit length."""
        self._refuse_foreign_layout()
        ends = np.cumsum([len(arm.columns(self.action)) for arm in self.arms.values()])
        if action.shape[-1] != ends[-1]:
            raise DemoforgeError(
                f"an action has {action.shape[-1]} values, and these {ends[-1]} are needed: "
                f"{', '.join(self.action_names())}."
            )
        commanded = {}
        parts = np.split(self.in_our_units(self.action, action), ends[:-1], axis=-1)
        for (name, arm), part in zip(self.arms.items(), parts, strict=True):
            motion, fingers = np.split(part, [part.shape[-1] - len(arm.gripper)], axis=-1)
            gripper = fingers if arm.gripper else None
            if self.action == "joints":
                commanded[name] = ArmValues(joints=motion, gripper=gripper)
                continue
            if self.action == "tool_delta":
                motion = apply_delta(_needed(measured, name, "tool_pose", 7), motion)
            length = np.linalg.norm(motion[..., 3:], axis=-1, keepdims=True)
            pose = _join(motion[..., :3], motion[..., 3:] / length)
            commanded[name] = ArmValues(tool_pose=pose, gripper=gripper)
        return commanded

    def in_own_units(self, space: VectorSpace, vector: Array) -> Array:
        """Convert a state or an action from our units to the arms' `units`."""
        if not self.has_own_units():
            return vector
        scale, offset = self._scale_and_offset(space)
        return vector * scale + offset

    def in_our_units(self, space: VectorSpace, vector: Array) -> Array:
        """Undo `in_own_units`."""
        if not self.has_own_units():
            return vector
        scale, offset = self._scale_and_offset(space)
        return (vector - offset) / scale

    def has_own_units(self) -> bool:
        return any(arm.units for arm in self.arms.values())

    def _scale_and_offset(self, space: VectorSpace) -> tuple[Array, Array]:
        lines: list[tuple[float, float]] = []
        for arm in self.arms.values():
            own = [(1.0, 0.0)] * len(arm.columns(space))
            if arm.units and space == "joints":
                own[: len(arm.joints)] = zip(arm.units.per_radian, arm.units.at_zero, strict=True)
            if arm.units and arm.gripper:
                own[-len(arm.gripper)] = (arm.units.closed - arm.units.open, arm.units.open)
            lines += own
        scale, offset = np.transpose(lines)
        return scale, offset

    def _refuse_foreign_layout(self) -> None:
        if self.source_action and self.unknown:
            raise DemoforgeError(
                "these actions are as another tool recorded them, so they cannot be interpreted. "
                "Export the takes with --action."
            )

    def _names(self, space: VectorSpace) -> list[str]:
        return [
            f"{name}.{column}" if len(self.arms) > 1 else column
            for name, arm in self.arms.items()
            for column in arm.columns(space)
        ]

    def _vector(
        self, space: VectorSpace, values: Mapping[str, ArmValues], measured: Mapping[str, ArmValues]
    ) -> Array:
        parts = []
        for name, arm in self.arms.items():
            if space == "joints":
                parts.append(_needed(values, name, "joints", len(arm.joints)))
            elif space == "tool_pose":
                parts.append(_nearer(_needed(values, name, "tool_pose", 7), arm.usual_rotation))
            else:
                start, end = (_needed(v, name, "tool_pose", 7) for v in (measured, values))
                parts.append(pose_delta(start, end))
            if arm.gripper:
                parts.append(_needed(values, name, "gripper", len(arm.gripper)))
        return self.in_own_units(space, _join(*parts))


def pose_delta(start: Array, end: Array) -> Array:
    """Work out the `tool_delta` between flat poses, the short way round."""
    turn = _product(end[..., 3:], start[..., 3:] * _CONJUGATE)
    axis, w = turn[..., :3], turn[..., 3:]
    sine = np.linalg.norm(axis, axis=-1, keepdims=True)
    angle = np.copysign(2 * np.arctan2(sine, abs(w)), w)
    return _join(end[..., :3] - start[..., :3], axis * angle / np.where(sine > 0, sine, 1))


def apply_delta(pose: Array, delta: Array) -> Array:
    """Undo `pose_delta`."""
    half = np.linalg.norm(delta[..., 3:], axis=-1, keepdims=True) / 2
    turn = _join(delta[..., 3:] * np.sinc(half / np.pi) / 2, np.cos(half))
    return _join(pose[..., :3] + delta[..., :3], _product(turn, pose[..., 3:]))


def _nearer(pose: Array, rotation: tuple[float, ...]) -> Array:
    sign = np.where(pose[..., 3:] @ np.array(rotation) < 0, -1.0, 1.0)
    return _join(pose[..., :3], pose[..., 3:] * sign[..., None])


def _product(a: Array, b: Array) -> Array:
    u, s, v, t = a[..., :3], a[..., 3:], b[..., :3], b[..., 3:]
    return _join(s * v + t * u + np.cross(u, v), s * t - (u * v).sum(axis=-1, keepdims=True))


def _needed(arms: Mapping[str, ArmValues], arm: str, field: str, width: int) -> Array:
    values: Array | None = getattr(arms.get(arm), field, None)
    given = 0 if values is None else values.shape[-1]
    if values is None or given != width:
        raise DemoforgeError(f"{arm} has {given} values for its {field}, and {width} are needed.")
    return values


def _join(*parts: Array) -> Array:
    return np.concatenate(parts, axis=-1)
