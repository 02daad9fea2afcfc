"""What a robot's YAML file says."""

from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, ValidationInfo, field_validator, model_validator

from demoforge_core.config.base import Config, Name, Vector, config_folder, load_config
from demoforge_core.config.installed_files import find_config
from demoforge_core.errors import DemoforgeError, UnknownNameError, lookup
from demoforge_core.geometry.poses import Array, Pose, make_pose, rotation_from_rpy
from demoforge_core.robot.gripper import Fingers, GripperDescription
from demoforge_core.robot.model_source import ModelSource

GRIPPER = "gripper"
"""The gripper's name among an arm's joints in messages. 0 is open and 1 is closed."""

FLOATING_JOINTS = ("x", "y", "z", "rx", "ry", "rz")
"""The tool's position, and the rotation vector that turns it from pointing down."""

ActuatorChoice = Literal["stiffened", "kept", "replaced"]

_LIKE_CHAIN: ContextVar[tuple[Path, ...]] = ContextVar("like_chain", default=())


class ArmDescription(Config):
    """Anything that takes joint targets: an arm, a floating gripper or a mobile base."""

    floating: bool = False
    """Whether there is only the gripper, as a free body. Its joints are FLOATING_JOINTS."""
    model: ModelSource | None = None
    joints: tuple[str, ...] = Field(min_length=1)
    home: tuple[float, ...]
    calibration_pose: tuple[float, ...] | None = None
    """One that is easy to judge by eye, in which a leader is calibrated. By default, home."""
    flange_site: str = ""
    """A site of the model, or a link."""
    flange_rpy: Vector = (0.0, 0.0, 0.0)
    """Turns that frame, so that z points out of the flange."""
    tool: Vector = (0.0, 0.0, 0.0)
    """The tool centre point in the flange's frame."""
    body_positions: dict[str, Vector] = {}
    """Corrections to the MJCF, each in its parent's frame."""
    site_positions: dict[str, Vector] = {}
    actuators: ActuatorChoice = "stiffened"
    """What becomes of the model's own position actuators. Only soft ones are stiffened."""
    ik_weights: tuple[PositiveFloat, ...] | None = None
    """How much each joint's motion counts when the nearest IK solution is chosen."""
    max_speed: PositiveFloat = 0.625
    """In rad/s: no joint of a generated motion is asked for more."""
    limit_margin: PositiveFloat = 0.1
    """In radians: how far a real arm's recorded joints may pass the model's limits."""
    base_position: Vector = (0.0, 0.0, 0.0)
    base_yaw: float = 0.0
    carrier: str = ""
    """The mobile base on whose flange this one stands. `base_position` is then from there."""
    teleport: bool = False
    """Whether a mobile base is put at its targets, whatever is in the way."""
    gripper: GripperDescription | None = None
    """In a file, also a built-in gripper's name or a path. A mobile base has none."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any, info: ValidationInfo) -> Any:
        """Fill in the keys that are left out, from the first arm of the robot that `like` names."""
        if isinstance(data, dict) and "like" in data:
            data = dict(data)
            robot = _load_like(find_config("robot", str(data.pop("like")), config_folder(info)))
            return dict(next(iter(robot.arms.values()))) | data
        if isinstance(data, dict) and "floating" in data:
            return {"joints": FLOATING_JOINTS} | data
        return data

    @field_validator("gripper", mode="before")
    @classmethod
    def _load_gripper(cls, gripper: Any, info: ValidationInfo) -> Any:
        if isinstance(gripper, str):
            return load_config(GripperDescription, "gripper", gripper, config_folder(info))
        return gripper

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if not self.floating:
            if missing := [key for key in ("model", "flange_site") if not getattr(self, key)]:
                raise ValueError(f"{missing[0]} is missing.")
            return self
        placed = self.carrier or any(self.base_position) or self.base_yaw or self.teleport
        if self.model or self.joints != FLOATING_JOINTS or placed:
            raise ValueError("a floating gripper has no model, joints or base. `home` places it.")
        if not (self.gripper and self.gripper.model):
            raise ValueError("a floating gripper needs a gripper that has a model.")
        return self

    @model_validator(mode="after")
    def _has_a_value_for_each_joint(self) -> Self:
        names = (*self.joints, GRIPPER, *self.fingers)
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the joint name {twice[0]!r} is already taken.")
        for key in ("home", "calibration_pose", "ik_weights"):
            if (values := getattr(self, key)) is not None and len(values) != len(self.joints):
                raise ValueError(f"{key} has {len(values)} values for {len(self.joints)} joints.")
        return self

    @property
    def fingers(self) -> Fingers:
        return self.gripper.fingers if self.gripper else {}

    def carrier_T_base(self) -> Pose:
        """Give the base's pose on its carrier's flange. With no carrier, that is the world."""
        return make_pose(self.base_position, rotation_from_rpy(yaw=self.base_yaw))

    def grasp_pose(self) -> Pose:
        """Give the grasp frame's pose in the tool's frame."""
        if self.gripper is None:
            return make_pose((0, 0, 0))
        return make_pose(self.gripper.grasp_offset, rotation_from_rpy(yaw=self.gripper.grasp_yaw))


class RobotDescription(Config):
    """A robot file: one or more arms, by name."""

    name: Name
    arms: dict[Name, ArmDescription] = Field(min_length=1)

    @model_validator(mode="after")
    def _stands_on_its_bases(self) -> Self:
        bases = [name for name, arm in self.arms.items() if not (arm.gripper or arm.carrier)]
        for name, arm in self.arms.items():
            if arm.carrier and arm.carrier not in bases:
                problem = UnknownNameError("mobile base", arm.carrier, bases)
                raise ValueError(f"arms.{name}.carrier: {problem}")
        return self

    def world_T_base(self, arm: str, base_T_tool: Callable[[str], Array]) -> Array:
        """Work out where an arm's base is in the world.

        Args:
            base_T_tool: Gives a carrier's tool pose, or a stack of them, in that carrier's own
                base frame. It is called only for an arm that is carried.
        """
        described = self.arms[arm]
        if not described.carrier:
            return described.carrier_T_base()
        carrier = self.arms[described.carrier]
        world_T_tool = carrier.carrier_T_base() @ base_T_tool(described.carrier)
        tool_T_flange = make_pose([-offset for offset in carrier.tool])
        return world_T_tool @ tool_T_flange @ described.carrier_T_base()

    def choose_arm(self, name: str = "") -> str:
        """Check that the robot has an arm of that name. With no name, give its only arm."""
        if name:
            lookup("arm", name, self.arms)
            return name
        if len(self.arms) > 1:
            raise DemoforgeError(f"{self.name} has several arms. Name one: {', '.join(self.arms)}.")
        return next(iter(self.arms))


def _load_like(path: Path) -> RobotDescription:
    """Load the robot that `like` names, unless that leads back to a file that is being loaded."""
    if (whole := path.resolve()) in _LIKE_CHAIN.get():
        raise ValueError(
            f"`like` leads back to {path.name}. Name another file, or a built-in robot."
        )
    token = _LIKE_CHAIN.set((*_LIKE_CHAIN.get(), whole))
    try:
        return load_robot(path)
    finally:
        _LIKE_CHAIN.reset(token)


def load_robot(name: str | Path, folder: Path = Path()) -> RobotDescription:
    """Load a built-in robot by name, or the file at a path from `folder`."""
    return load_config(RobotDescription, "robot", name, folder)
