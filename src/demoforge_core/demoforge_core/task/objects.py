"""The things in a scene."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from demoforge_core.config.base import Config, ConfigPath, Vector
from demoforge_core.task.outline import Outline
from demoforge_core.task.ranges import DEFAULT_FRICTION, Friction, PositiveAmount

_Unit = Annotated[float, Field(ge=0, le=1)]
Colour = tuple[_Unit, _Unit, _Unit]

_SIZES = {
    "sphere": ("radius",),
    "capsule": ("radius", "half length"),
    "cylinder": ("radius", "half height"),
    "box": ("half x", "half y", "half z"),
    "ellipsoid": ("x radius", "y radius", "z radius"),
    "tube": ("inner radius", "outer radius", "half height"),
    "mesh": ("scale",),
}


class ObjectPart(Config):
    """One shape of an object, in the object's frame. Round shapes stand along z."""

    shape: Literal["sphere", "capsule", "cylinder", "box", "ellipsoid", "tube", "mesh"]
    size: tuple[PositiveFloat, ...]
    file: ConfigPath | None = None
    """A mesh's file."""
    position: Vector = (0.0, 0.0, 0.0)
    rpy: Vector = (0.0, 0.0, 0.0)
    colour: Colour | None = None
    solid: bool = True
    """False makes it decoration: seen, but without mass or contact."""

    @model_validator(mode="after")
    def _fits_its_shape(self) -> Self:
        if len(self.size) != len(_SIZES[self.shape]):
            raise ValueError(f"a {self.shape}'s size is [{', '.join(_SIZES[self.shape])}].")
        if self.shape == "tube" and self.size[0] >= self.size[1]:
            raise ValueError("a tube's outer radius must exceed its inner radius.")
        if (self.shape == "mesh") != (self.file is not None):
            raise ValueError("a mesh needs a 'file', and no other shape takes one.")
        return self


class ObjectDescription(Config):
    """An object: made of shapes, read from a model's file, or a body of the task's scene."""

    parts: tuple[ObjectPart, ...] = ()
    model: ConfigPath | None = None
    """An MJCF, URDF or mesh file."""
    body: str | None = None
    scale: PositiveFloat = 1.0
    """Of the model."""
    rpy: Vector = (0.0, 0.0, 0.0)
    """Turns the model in the object's frame, whose z is up."""
    fixed: bool = False
    """Whether it stays where the layout puts it. Its joints still move."""
    mass: PositiveAmount | None = None
    """By default, what its model says, or that of as much water."""
    radius: PositiveFloat | None = None
    """Of a circle that layouts keep clear. Without it, they keep its true shape clear."""
    rest_height: NonNegativeFloat | None = None
    """The height of its origin above what it lies on. By default, it is measured."""
    symmetry: int = Field(default=1, ge=1, le=36)
    """How many equally spaced turns about its z axis leave it as good as the same."""
    colour: Colour | None = None
    """By default, its model's, or grey."""
    friction: Friction | None = None
    outline: Outline = Outline()
    """It is read from the model, and not typed."""

    @model_validator(mode="after")
    def _has_substance(self) -> Self:
        if [bool(self.parts), self.model is not None, self.body is not None].count(True) != 1:
            raise ValueError("give one of 'parts', 'model' and 'body'.")
        if self.parts and not any(part.solid for part in self.parts):
            raise ValueError("at least one part must be solid.")
        if self.model is None and (self.scale != 1 or any(self.rpy)):
            raise ValueError("'scale' and 'rpy' are for a 'model'.")
        return self


class Floor(Config):
    texture: ConfigPath | None = None
    """A PNG. Without one the floor is a grey checkerboard."""
    tile_size: PositiveFloat = 0.5
    friction: Friction = DEFAULT_FRICTION


class TableDescription(Config):
    """A table on the floor. By default the robot, at the origin, stands on it."""

    size: tuple[PositiveFloat, PositiveFloat] = (1.4, 1.4)
    """The whole length along x and along y."""
    centre: tuple[float, float] = (0.4, 0.0)
    top: float = 0.0
    """The z of its surface."""
    height: float = Field(default=0.75, ge=0.05, le=2)
    """How far the floor is below that."""
    colour: Colour | None = None
    texture: ConfigPath | None = None
    tile_size: PositiveFloat = 0.5
    friction: Friction = DEFAULT_FRICTION


class ServoGains(Config):
    """Factors on the gains of each arm's position actuators."""

    kp: PositiveAmount = 1.0
    kv: PositiveAmount = 1.0


def owner_of(name: str) -> str:
    """Give the object of a part, such as cabinet for cabinet/drawer. An object is its own."""
    return name.partition("/")[0]
