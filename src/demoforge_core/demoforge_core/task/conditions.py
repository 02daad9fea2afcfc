"""The conditions that a success rule or a subtask's signal is made of."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from demoforge_core.config.base import Config, Vector
from demoforge_core.errors import UnknownNameError
from demoforge_core.geometry.poses import Array, unflatten
from demoforge_core.task.objects import owner_of


@dataclass(frozen=True)
class World:
    """What a condition may look at, in the world frame."""

    poses: Mapping[str, Array]
    """Flat, by object or part."""
    velocities: Mapping[str, Array]
    """Linear, by object."""
    gripper_commands: Mapping[str, float]
    tools: Mapping[str, Array] = field(default_factory=dict)
    """The position of each arm's tool centre point."""
    joints: Mapping[str, float] = field(default_factory=dict)
    """The positions of the objects' joints, by names such as cabinet/slide."""
    joint_speeds: Mapping[str, float] = field(default_factory=dict)
    contacts: frozenset[tuple[str, str]] = frozenset()
    """Of the pairs that the task's conditions name, those that touch."""
    history: frozenset["HasBeen"] = frozenset()
    """The conditions of that kind that have come true in this episode."""


class _Condition(Config):
    unit: ClassVar[str] = "m"

    def shortfall(self, world: World) -> float:
        """Measure how far the condition is from holding, in its `unit`. Negative if it holds."""
        raise NotImplementedError

    def holds(self, world: World) -> bool:
        return self.shortfall(world) < 0

    def describe_shortfall(self, world: World) -> str:
        """Say what is lacking, where it does not hold."""
        return f"{self.label} by {self.shortfall(world):.3f} {self.unit}"

    @property
    def label(self) -> str:
        """Its test, and what it tests."""
        fields = dict(self)
        names = [fields.get(key) for key in ("object", "container", "other", "joint", "arm")]
        named = ", ".join(filter(None, names))
        return f"{fields['test']} ({named})" if named else str(fields["test"])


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
    """Of its origin, in the world."""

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


class AtRest(_Condition):
    """The speed of the object's origin is low."""

    unit = "m/s"

    test: Literal["at_rest"]
    object: str
    max_speed: PositiveFloat = 0.01

    def shortfall(self, world: World) -> float:
        return math.hypot(*world.velocities[self.object]) - self.max_speed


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


class Joint(_Condition):
    """An object's hinge or slide is below a position, above one, or between the two."""

    unit = "m or rad"

    test: Literal["joint"]
    object: str
    joint: str
    below: float | None = None
    above: float | None = None

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.below is None and self.above is None:
            raise ValueError("give 'below', 'above' or both.")
        if self.below is not None and self.above is not None and self.above >= self.below:
            raise ValueError(f"nothing is above {self.above:g} and below {self.below:g}.")
        return self

    def shortfall(self, world: World) -> float:
        position = world.joints[f"{owner_of(self.object)}/{self.joint}"]
        low = -math.inf if self.above is None else self.above
        high = math.inf if self.below is None else self.below
        return float(max(low - position, position - high))


class _YesOrNo(_Condition):
    """A condition with no measure. Its shortfall is 1 or -1."""

    unit = ""

    def holds(self, world: World) -> bool:
        raise NotImplementedError

    def shortfall(self, world: World) -> float:
        return -1.0 if self.holds(world) else 1.0

    def describe_shortfall(self, world: World) -> str:
        return self.label


class Touching(_YesOrNo):
    """The object, with its parts, touches another thing."""

    test: Literal["touching"]
    object: str
    other: str
    """An object, a part, an arm, `floor` or `table`."""

    def holds(self, world: World) -> bool:
        return (self.object, self.other) in world.contacts


class _Compound(_YesOrNo):
    of: Annotated[
        tuple["Condition", ...],
        Field(min_length=1),
        BeforeValidator(lambda given: [given] if isinstance(given, dict) else given),
    ]
    """In a file, one condition or a list."""

    @property
    def label(self) -> str:
        return f"{super().label} [{', '.join(each.label for each in self.of)}]"

    def _all_hold(self, world: World) -> bool:
        return all(each.holds(world) for each in self.of)


class AllOf(_Compound):
    """Every one holds."""

    test: Literal["all"]

    def holds(self, world: World) -> bool:
        return self._all_hold(world)


class AnyOf(_Compound):
    """At least one holds."""

    test: Literal["any"]

    def holds(self, world: World) -> bool:
        return any(each.holds(world) for each in self.of)


class Not(_Compound):
    """None holds."""

    test: Literal["not"]

    def holds(self, world: World) -> bool:
        return not any(each.holds(world) for each in self.of)


class HasBeen(_Compound):
    """They all hold, or have all held at one moment of this episode."""

    test: Literal["has_been"]

    def holds(self, world: World) -> bool:
        return self in world.history or self._all_hold(world)


_Simple = Inside | Lifted | Near | At | Upright | NotFalling | AtRest | GripperOpen | GripperClosed
_Kinds = _Simple | Joint | Touching | AllOf | AnyOf | Not | HasBeen
_TESTS = [get_args(kind.model_fields["test"].annotation)[0] for kind in get_args(_Kinds)]


def _names_a_test(given: Any) -> Any:
    if not isinstance(given, dict | _Condition):
        raise ValueError("a condition is keys with values, such as {test: upright, object: mug}.")
    if isinstance(given, dict) and "test" not in given:
        raise ValueError(f"a condition needs a 'test'. Tests: {', '.join(_TESTS)}.")
    if isinstance(given, dict) and given["test"] not in _TESTS:
        raise UnknownNameError("test", given["test"], _TESTS)
    return given


Condition = Annotated[_Kinds, Field(discriminator="test"), BeforeValidator(_names_a_test)]


def nested(conditions: Iterable[Condition]) -> Iterator[Condition]:
    """Yield each condition, after any that it is made of."""
    for condition in conditions:
        if isinstance(condition, _Compound):
            yield from nested(condition.of)
        yield condition


def remember(conditions: Iterable[Condition], world: World) -> World:
    """Add to the world's history each `has_been` among the conditions that holds in it."""
    held = {each for each in nested(conditions) if isinstance(each, HasBeen) and each.holds(world)}
    return world if held <= world.history else replace(world, history=world.history | held)
