"""Places, in the arm's base frame, that the tool centre point must not enter."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat

from demoforge_core.config.base import Config, Vector

Point = Sequence[float]

# Far more than IK's error, so a tool that slides along a surface is never found inside it.
_CLEARANCE = 1e-6


class Below(Config):
    shape: Literal["below"]
    height: float

    def scaled(self, factor: float) -> Self:
        return self.model_copy(update={"height": self.height * factor})

    def exit_from(self, point: Point) -> Point | None:
        """Give the nearest point outside, or None if `point` is outside already."""
        x, y, z = point
        return (x, y, self.height + _CLEARANCE) if z < self.height else None


class Box(Config):
    """A box that is aligned with the axes."""

    shape: Literal["box"]
    centre: Vector
    half_size: tuple[PositiveFloat, PositiveFloat, PositiveFloat]

    def scaled(self, factor: float) -> Self:
        centre, half_size = _times(self.centre, factor), _times(self.half_size, factor)
        return self.model_copy(update={"centre": centre, "half_size": half_size})

    def exit_from(self, point: Point) -> Point | None:
        offsets = [p - c for p, c in zip(point, self.centre, strict=True)]
        depth, axis = min((self.half_size[i] - abs(offsets[i]), i) for i in range(3))
        if depth <= 0:
            return None
        outside = list(point)
        outside[axis] += math.copysign(depth + _CLEARANCE, offsets[axis])
        return outside


class Column(Config):
    """An upright cylinder of endless height."""

    shape: Literal["column"]
    centre: tuple[float, float] = (0.0, 0.0)
    radius: PositiveFloat

    def scaled(self, factor: float) -> Self:
        centre = _times(self.centre, factor)
        return self.model_copy(update={"centre": centre, "radius": self.radius * factor})

    def exit_from(self, point: Point) -> Point | None:
        x, y = point[0] - self.centre[0], point[1] - self.centre[1]
        if math.hypot(x, y) >= self.radius:
            return None
        angle, radius = math.atan2(y, x), self.radius + _CLEARANCE
        return (
            self.centre[0] + radius * math.cos(angle),
            self.centre[1] + radius * math.sin(angle),
            point[2],
        )


KeepOut = Annotated[Below | Box | Column, Field(discriminator="shape")]


def is_inside(shapes: Sequence[KeepOut], point: Point) -> bool:
    return any(shape.exit_from(point) is not None for shape in shapes)


def push_out(shapes: Sequence[KeepOut], point: Point) -> Point:
    """Move a point out of each shape. Where shapes overlap, it may end inside one."""
    for shape in shapes:
        point = shape.exit_from(point) or point
    return point


def _times(lengths: Point, factor: float) -> Point:
    return tuple(length * factor for length in lengths)
