"""The conditions that a success rule is made of."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from demoforge_core.config import Config
from demoforge_core.poses import Array, unflatten


@dataclass(frozen=True)
class World:
    """What a condition may look at."""

    poses: Mapping[str, Array]
    """Flat, by object."""
    velocities: Mapping[str, Array]
    """Linear, in the world frame, by object."""
    gripper_commands: Mapping[str, float]
    """By arm."""


class Inside(Config):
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

    def holds(self, world: World) -> bool:
        container = unflatten(world.poses[self.container])
        x, y, z = (world.poses[self.object][:3] - container[:3, 3]) @ container[:3, :3]
        return bool(math.hypot(x, y) < self.radius and self.heights[0] < z < self.heights[1])


class NotFalling(Config):
    test: Literal["not_falling"]
    object: str
    max_speed: PositiveFloat = 0.05

    def holds(self, world: World) -> bool:
        return bool(abs(world.velocities[self.object][2]) < self.max_speed)


class GripperOpen(Config):
    test: Literal["gripper_open"]
    arm: str
    below: float = Field(default=0.3, gt=0, le=1)

    def holds(self, world: World) -> bool:
        return world.gripper_commands[self.arm] < self.below


Condition = Annotated[Inside | NotFalling | GripperOpen, Field(discriminator="test")]
