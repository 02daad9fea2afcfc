"""The conditions that a success rule or a subtask's signal is made of."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from demoforge_core.config.base import Config, Vector
from demoforge_core.geometry.poses import Array, unflatten


@dataclass(frozen=True)
class World:
    """What a condition may look at, in the world frame."""

    poses: Mapping[str, Array]
    """Flat, by object."""
    velocities: Mapping[str, Array]
    """Linear, by object."""
    gripper_commands: Mapping[str, float]
    tools: Mapping[str, Array] = field(default_factory=dict)
    """The position of each arm's tool centre point."""


class _Condition(Config):
    unit: ClassVar[str] = "m"

    def shortfall(self, world: World) -> float:
        """Measure how far the condition is from holding, in its `unit`. Negative if it holds."""
        raise NotImplementedError

    def holds(self, world: World) -> bool:
        return self.shortfall(world) < 0


class Inside(_Condition):
    """The object's origin is within an upright cylinder in the container's frame."""

    test: Literal["inside"]
    object: str
    container: str
    radius: PositiveFloat
    heights: tuple[float, float]

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.heights[0] >= self.heights[1]:
            raise ValueError("'heights' is the lowest and then the highest.")
        return self

    def shortfall(self, world: World) -> float:
        container = unflatten(world.poses[self.container])
        x, y, z = (world.poses[self.object][:3] - container[:3, 3]) @ container[:3, :3]
        return float(max(math.hypot(x, y) - self.radius, self.heights[0] - z, z - self.heights[1]))


class Lifted(_Condition):
    """The object's origin is above a height."""

    test: Literal["lifted"]
    object: str
    height: PositiveFloat
    """Of its origin above the floor."""

    def shortfall(self, world: World) -> float:
        return float(self.height - world.poses[self.object][2])


class Near(_Condition):
    """The tool centre point is near a point of the object."""

    test: Literal["near"]
    arm: str
    object: str
    distance: PositiveFloat
    offset: Vector = (0.0, 0.0, 0.0)

    def shortfall(self, world: World) -> float:
        point = unflatten(world.poses[self.object])[:3] @ (*self.offset, 1)
        return math.dist(point, world.tools[self.arm]) - self.distance


class At(_Condition):
    """The object's origin is near a point of the world."""

    test: Literal["at"]
    object: str
    position: Vector
    distance: PositiveFloat

    def shortfall(self, world: World) -> float:
        return math.dist(world.poses[self.object][:3], self.position) - self.distance


class Upright(_Condition):
    """The object's z axis is near the vertical."""

    unit = "rad"

    test: Literal["upright"]
    object: str
    max_tilt: float = Field(default=0.1, gt=0, lt=math.pi)
    """Of its z axis from the vertical."""

    def shortfall(self, world: World) -> float:
        x, y, z, w = world.poses[self.object][3:]
        return 2 * math.atan2(math.hypot(x, y), math.hypot(z, w)) - self.max_tilt


class NotFalling(_Condition):
    """The object's vertical speed is low."""

    unit = "m/s"

    test: Literal["not_falling"]
    object: str
    max_speed: PositiveFloat = 0.05

    def shortfall(self, world: World) -> float:
        return float(abs(world.velocities[self.object][2]) - self.max_speed)


class GripperOpen(_Condition):
    """The gripper is commanded to be open."""

    unit = "of its travel"

    test: Literal["gripper_open"]
    arm: str
    below: float = Field(default=0.3, gt=0, le=1)

    def shortfall(self, world: World) -> float:
        return world.gripper_commands[self.arm] - self.below


class GripperClosed(_Condition):
    """The gripper is commanded to be closed."""

    unit = "of its travel"

    test: Literal["gripper_closed"]
    arm: str
    above: float = Field(default=0.5, ge=0, lt=1)

    def shortfall(self, world: World) -> float:
        return self.above - world.gripper_commands[self.arm]


Condition = Annotated[
    Inside | Lifted | Near | At | Upright | NotFalling | GripperOpen | GripperClosed,
    Field(discriminator="test"),
]
