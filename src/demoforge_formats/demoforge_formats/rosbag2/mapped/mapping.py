"""What a mapping's YAML file says."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from demoforge_core.config.base import Config, Name, load_config
from demoforge_data.take.units.stated import BasePose, GripperEnds, ToolFrame
from demoforge_record.bags.fields import check_field

Clock = Literal["header", "receive"]
TOLERANCE_S = 0.1


def _check_distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if repeated := [name for i, name in enumerate(names) if name in names[:i]]:
        raise ValueError(f"{repeated[0]!r} is there twice.")
    return names


JointNames = Annotated[
    tuple[str, ...], Field(min_length=1, max_length=1024), AfterValidator(_check_distinct)
]


class MappedTopic(Config):
    """Where one stream comes from. A topic's name alone will do."""

    topic: str
    time: Clock | None = None
    tolerance_s: PositiveFloat | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_topic(cls, data: Any) -> Any:
        return {"topic": data} if isinstance(data, str) else data


class NumberFeed(MappedTopic):
    field: Annotated[str, AfterValidator(check_field)] = ""
    """Such as `pose.pose` or `data[0:6]`. By default, the joint positions or all the numbers."""


class JointFeed(NumberFeed):
    joint_names: JointNames | None = None
    """What this topic calls the joints, in the arm's order."""


class ArmJointFeed(JointFeed):
    """Radians are `value * scale + offset`, once the value is converted from its unit."""

    unit: Literal["rad", "deg"] | None = None
    """By default radians, unless the numbers rule them out."""
    scale: float | tuple[float, ...] = 1.0
    offset: float | tuple[float, ...] = 0.0

    @model_validator(mode="after")
    def _check_scale(self) -> Self:
        if 0 in (self.scale if isinstance(self.scale, tuple) else (self.scale,)):
            raise ValueError("a scale of 0 would erase a joint's motion.")
        return self


class PoseFeed(NumberFeed):
    unit: Literal["m", "cm", "mm"] | None = None
    """By default metres, unless the numbers rule them out."""
    frame: ToolFrame | None = None
    """By default, the one that the messages name."""
    quaternions: Literal["xyzw", "wxyz"] = "xyzw"


class GripperFeed(NumberFeed):
    joint: str | None = None
    open: float | None = None
    closed: float | None = None

    @model_validator(mode="after")
    def _check_travel(self) -> Self:
        if (travel := self._travel()) and travel[0] == travel[1]:
            raise ValueError(f"open and closed are both {travel[0]}. They must differ.")
        return self

    def ends(self) -> GripperEnds | None:
        """Give the ends, if either is stated. The other is then as ours."""
        travel = self._travel()
        return GripperEnds(open=travel[0], closed=travel[1]) if travel else None

    def _travel(self) -> tuple[float, float] | None:
        if self.open is None and self.closed is None:
            return None
        return self.open or 0.0, 1.0 if self.closed is None else self.closed


class ArmMapping(Config):
    joint_names: JointNames
    joints: ArmJointFeed
    command: ArmJointFeed | None = None
    leader: JointFeed | None = None
    gripper: GripperFeed | None = None
    gripper_command: GripperFeed | None = None
    tcp: PoseFeed | None = None
    target: PoseFeed | None = None
    wrench: NumberFeed | None = None
    base_pose: BasePose | None = None

    def feeds(self) -> dict[str, NumberFeed]:
        return {stream: feed for stream, feed in self if isinstance(feed, NumberFeed)}


class BagMapping(Config):
    task: str = ""
    instruction: str = ""
    robot: str = ""
    operator: str = ""
    time: Clock = "header"
    """A message without a header has only its receive time."""
    tolerance_s: PositiveFloat = TOLERANCE_S
    """How long a sample counts as the present value."""
    arms: dict[Name, ArmMapping] = {}
    cameras: dict[Name, MappedTopic] = {}
    channels: dict[Name, JointFeed] | None = None
    """If left out, all other numbers in the bag."""

    @model_validator(mode="after")
    def _check_content(self) -> Self:
        if not (self.arms or self.cameras or self.channels):
            raise ValueError("it maps nothing. Give arms, cameras or channels.")
        return self

    def feeds(self) -> Iterator[tuple[str, MappedTopic]]:
        """Yield each mapped topic, with its key in the file."""
        for name, arm in self.arms.items():
            yield from ((f"arms.{name}.{stream}", feed) for stream, feed in arm.feeds().items())
        yield from ((f"cameras.{name}", feed) for name, feed in self.cameras.items())
        yield from ((f"channels.{name}", feed) for name, feed in (self.channels or {}).items())


def load_mapping(path: Path) -> BagMapping:
    return load_config(BagMapping, "mapping", path)
