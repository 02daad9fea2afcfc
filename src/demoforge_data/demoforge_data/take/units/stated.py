"""What a file, or a mapping, states about an arm's numbers. What it leaves out is unknown."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, field_validator, model_validator

from demoforge_core.config.base import Config

Quantity = Literal["joints", "command", "gripper", "gripper_command", "tcp", "target", "base_pose"]
"""What may be unknown about an arm. A mapping has a key for each."""
STREAMS: tuple[Quantity, ...] = ("joints", "command", "gripper", "gripper_command", "tcp", "target")
"""All but the base's pose, which many uses do without."""
ToolFrame = Literal["base", "world"]

MAX_RAD = 4 * math.pi
"""No arm's joint goes further."""
_UNIT_LENGTH = 0.01


class JointUnits(Config):
    """Radians are `value * scale + offset`, once the value is converted from its unit."""

    unit: Literal["rad", "deg"]
    """`rad` also stands for the metres of a sliding joint."""
    scale: float | tuple[float, ...] = 1.0
    """For all joints, or for each. A negative one turns a joint the other way."""
    offset: float | tuple[float, ...] = 0.0

    @model_validator(mode="before")
    @classmethod
    def _may_be_only_a_unit(cls, data: Any) -> Any:
        return {"unit": data} if isinstance(data, str) else data

    @field_validator("scale")
    @classmethod
    def _keeps_the_motion(cls, scale: float | tuple[float, ...]) -> float | tuple[float, ...]:
        if 0 in (scale if isinstance(scale, tuple) else (scale,)):
            raise ValueError("a scale of 0 would erase a joint's motion.")
        return scale


class GripperEnds(Config):
    """The values that stand for a gripper that is fully open, and fully closed."""

    open: float
    closed: float

    @model_validator(mode="after")
    def _has_travel(self) -> Self:
        if self.open == self.closed:
            raise ValueError(f"open and closed are both {self.open}. They must differ.")
        return self


class PoseUnits(Config):
    """How a tool's poses are given."""

    unit: Literal["m", "cm", "mm"]
    frame: ToolFrame
    quaternions: Literal["xyzw", "wxyz"] = "xyzw"


def _check_pose(pose: tuple[float, ...]) -> tuple[float, ...]:
    if len(pose) == 3:
        return (*pose, 0.0, 0.0, 0.0, 1.0)
    if len(pose) != 7:
        raise ValueError(f"it has {len(pose)} values. Give x, y, z, or x, y, z, qx, qy, qz, qw.")
    if abs((length := math.hypot(*pose[3:])) - 1) > _UNIT_LENGTH:
        raise ValueError(f"its quaternion has length {length:.3g}, and a rotation's is 1.")
    return pose


BasePose = Annotated[tuple[float, ...], AfterValidator(_check_pose)]
"""`world_T_base`, flat: metres and an xyzw quaternion. A position alone will do."""


class ArmUnits(Config):
    """What each of an arm's streams is in. None is not known."""

    joints: JointUnits | None = None
    command: JointUnits | None = None
    gripper: GripperEnds | None = None
    """Of the measured position."""
    gripper_command: GripperEnds | None = None
    tcp: PoseUnits | None = None
    target: PoseUnits | None = None
    base_pose: BasePose | None = None


RADIANS = JointUnits(unit="rad")
CLOSURE = GripperEnds(open=0, closed=1)
IN_BASE = PoseUnits(unit="m", frame="base")
IN_WORLD = PoseUnits(unit="m", frame="world")
OURS = ArmUnits(
    joints=RADIANS,
    command=RADIANS,
    gripper=CLOSURE,
    gripper_command=CLOSURE,
    tcp=IN_BASE,
    target=IN_BASE,
)
"""Our conventions, with nothing said of the base."""
