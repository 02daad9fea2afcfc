"""What a mapping's YAML file says, for a source that is no bag. Its keys are a bag mapping's."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, model_validator

from demoforge_core.config.base import Config, Name, load_config
from demoforge_core.errors import DemoforgeError
from demoforge_data.take.source_record import PartKind
from demoforge_data.take.units.stated import ArmUnits, GripperEnds

Column = Annotated[NonNegativeInt | str, Field(union_mode="left_to_right")]
"""Its number from 0, or its name in the source."""

_FOLLOWS = {"command": "joints", "gripper_command": "gripper", "target": "tcp"}
_BAG_KEYS = ("time", "tolerance_s", "cameras", "channels")
_POSE_WIDTHS = {"tool_pose": 7, "tool_delta": 6}


class MappingError(DemoforgeError):
    """A mapping, or a robot, does not fit the data. It stops the whole import."""


class ColumnMapping(Config):
    """One arm's columns in the source's state or action."""

    kind: PartKind
    columns: tuple[Column, ...] = ()
    gripper: Column | None = None
    meaning: str = ""
    """For `other`, in words and with its units."""

    @model_validator(mode="after")
    def _has_its_columns(self) -> Self:
        if (needed := _POSE_WIDTHS.get(self.kind)) and len(self.columns) != needed:
            raise ValueError(f"a {self.kind} has {needed} columns, not {len(self.columns)}.")
        if self.kind == "joints" and not self.columns:
            raise ValueError("columns is missing. List those of the joints.")
        if self.meaning and self.kind != "other":
            raise ValueError(f"meaning is for the kind other. A {self.kind} has its own.")
        return self


class GripperMapping(GripperEnds):
    joint: str | None = None
    """The joint that is the gripper, if the source lists it among the arm's."""


class ArmUnitMapping(ArmUnits):
    """An arm's units, and its columns where their names do not show them."""

    gripper: GripperMapping | None = None
    joint_names: tuple[str, ...] | None = Field(default=None, min_length=1)
    state: ColumnMapping | None = None
    action: ColumnMapping | None = None

    @model_validator(mode="before")
    @classmethod
    def _names_no_topic(cls, data: Any) -> Any:
        for key, value in data.items() if isinstance(data, dict) else ():
            topic = value.get("topic") if isinstance(value, dict) else value
            if isinstance(topic, str) and topic.startswith("/"):
                raise ValueError(f"{key} names the topic {topic}, and the source is not a bag.")
        # An arm may have only comments under it.
        return {} if data is None else data

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.state and self.state.kind == "tool_delta":
            raise ValueError("a state is joints, tool_pose or other. Only an action is a delta.")
        if self.joint_names and len(set(self.joint_names)) < len(self.joint_names):
            raise ValueError("joint_names has a name twice.")
        return self

    def over(self, earlier: ArmUnits) -> ArmUnits:
        """Lay these units over earlier ones. An unknown command takes its measurement's."""
        given = {key: value for key in ArmUnits.model_fields if (value := getattr(self, key))}
        if self.gripper:
            given["gripper"] = GripperEnds(open=self.gripper.open, closed=self.gripper.closed)
        for command, measured in _FOLLOWS.items():
            follows = getattr(earlier, command) in (None, getattr(earlier, measured))
            if follows and measured in given:
                given.setdefault(command, given[measured])
        return earlier.model_copy(update=given)


class UnitMapping(Config):
    task: str = ""
    instruction: str = ""
    robot: str = ""
    """Only a label. `--robot` also checks the joints against a robot's."""
    operator: str = ""
    arms: dict[Name, ArmUnitMapping] = {}
    camera_names: dict[str, Name] = {}
    """New names, by the old."""

    @model_validator(mode="before")
    @classmethod
    def _is_not_a_bags(cls, data: Any) -> Any:
        for key in _BAG_KEYS:
            if isinstance(data, dict) and key in data:
                raise ValueError(f"{key} is for a bag's topics, and the source is not a bag.")
        return data


def load_unit_mapping(path: Path) -> UnitMapping:
    return load_config(UnitMapping, "mapping", path)
