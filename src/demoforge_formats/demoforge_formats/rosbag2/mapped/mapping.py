"""What a mapping's YAML file says."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from demoforge_core.config.base import Config, Name, load_config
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


class GripperFeed(NumberFeed):
    joint: str | None = None
    open: float = 0.0
    closed: float = 1.0

    @model_validator(mode="after")
    def _check_travel(self) -> Self:
        if self.open == self.closed:
            raise ValueError(f"open and closed are both {self.open}. They must differ.")
        return self


class ArmMapping(Config):
    joint_names: JointNames
    joints: JointFeed
    command: JointFeed | None = None
    leader: JointFeed | None = None
    gripper: GripperFeed | None = None
    gripper_command: GripperFeed | None = None
    tcp: NumberFeed | None = None
    target: NumberFeed | None = None
    wrench: NumberFeed | None = None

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
