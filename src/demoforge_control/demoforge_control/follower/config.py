"""What a follower's YAML file says. A topic that is left out is not used."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    ValidationInfo,
    field_validator,
    model_validator,
)

from demoforge_core.config.base import Config, TopicName, config_folder, parse
from demoforge_core.config.installed_files import find_config
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.streams.sensors import (
    UNKNOWN,
    EffortUnit,
    GripperFeedback,
    SensorsDocument,
    WrenchFrame,
)

CLEARANCE_M = 0.03


class GripperLink(Config):
    type: Literal["parallel_gripper_command", "gripper_command", "float32", "joint"]
    """One of control_msgs' two actions, a Float32 topic, or a joint in the arm's own commands."""
    name: TopicName | None = None
    """Of the action or the topic."""
    open: float = 0.0
    closed: float = 1.0
    """In the driver's units. Either may be the larger."""
    joint: str | None = None
    """Its name in the joint states, where that is how it reports its position."""
    joint_states: TopicName | None = None
    """The topic that has that joint, if it is not the arm's."""
    state: TopicName | None = None
    """Or a Float32 topic with its position. With neither, the command stands for that."""
    max_effort: NonNegativeFloat = 0.0
    """For an action. Zero leaves it to the driver."""
    rate_hz: PositiveFloat = 20.0

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.open == self.closed:
            raise ValueError("'open' and 'closed' must differ.")
        if self.type != "joint" and not self.name:
            raise ValueError(f"a {self.type} gripper needs a 'name'.")
        if self.type in ("joint", "parallel_gripper_command") and not self.joint:
            raise ValueError(f"a {self.type} gripper needs a 'joint'.")
        if self.joint_states and not self.joint:
            raise ValueError("a gripper with 'joint_states' needs the 'joint' to read there.")
        return self

    @property
    def reports(self) -> bool:
        """Whether its position is measured."""
        return bool(self.joint or self.state)

    def to_driver(self, share: float) -> float:
        return self.open + share * (self.closed - self.open)

    def from_driver(self, position: float) -> float:
        return min(max((position - self.open) / (self.closed - self.open), 0.0), 1.0)


class FollowerConfig(Config):
    joint_states: TopicName
    commands: TopicName
    command_type: Literal["array", "joint_state"] = "array"
    joint_names: tuple[str, ...] | None = None
    """The driver's names for the robot's joints, in the robot's order. By default, the same."""
    max_step_rad: float = Field(default=0.0025, gt=0, le=0.25)
    """The most by which one command differs from the one before, whatever the controller asks."""
    max_lead_rad: float = Field(default=0.1, ge=0.025, le=1)
    """The most by which a command may be ahead of the arm's measured pose."""
    rate_hz: float = Field(default=125.0, ge=10, le=2000)
    """Faster joint states are thinned out to about this rate."""
    stale_s: PositiveFloat = 0.2
    detect_frozen: bool = True
    """Whether a reading that repeats, where a working arm's would not, counts as no reading."""
    effort_unit: EffortUnit = UNKNOWN
    wrench: TopicName | None = None
    wrench_frame: WrenchFrame = UNKNOWN
    controller: str | None = None
    """The ros2_control controller that must be active."""
    controller_manager: TopicName = "/controller_manager"
    program_running: TopicName | None = None
    safety_mode: TopicName | None = None
    speed_scaling: TopicName | None = None
    readiness: TopicName | None = None
    """A latched ReadinessDocument, in which the driver names its own faults."""
    gripper: GripperLink | None = None
    limits: str = "real"
    """The controller file for this arm, where the launch names none."""
    clearance_m: float = Field(default=CLEARANCE_M, ge=0.005, le=0.5)
    """How far this arm stays from another."""

    @field_validator("limits")
    @classmethod
    def _find_limits(cls, name: str, info: ValidationInfo) -> str:
        return str(find_config("controller", name, config_folder(info)))

    @model_validator(mode="after")
    def _can_carry_its_gripper(self) -> Self:
        if self.gripper and self.gripper.type == "joint" and self.command_type != "joint_state":
            raise ValueError("a gripper of type joint needs command_type: joint_state.")
        if (names := self.joint_names) and len(set(names)) < len(names):
            raise ValueError("joint_names names a joint twice.")
        return self

    def published(self) -> list[str]:
        """List the topics and actions through which the arm and its gripper are commanded."""
        gripper = self.gripper.name if self.gripper else None
        return [self.commands, gripper] if gripper else [self.commands]

    def sensors(self) -> SensorsDocument:
        feedback: GripperFeedback = "none"
        if self.gripper:
            feedback = "measured" if self.gripper.reports else "commanded"
        return SensorsDocument(
            effort_unit=self.effort_unit, wrench_frame=self.wrench_frame, gripper_feedback=feedback
        )


def load_follower(name: str | Path, arm: str = "arm") -> FollowerConfig:
    """Load a built-in follower or a file, with the arm's name in place of each `{arm}`."""
    path = find_config("follower", name)
    return parse(FollowerConfig, _for_arm(read_yaml(path), arm), str(path), path.absolute().parent)


def _for_arm(value: Any, arm: str) -> Any:
    if isinstance(value, dict):
        return {key: _for_arm(each, arm) for key, each in value.items()}
    if isinstance(value, list):
        return [_for_arm(each, arm) for each in value]
    return value.replace("{arm}", arm) if isinstance(value, str) else value
