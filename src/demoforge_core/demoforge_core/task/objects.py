"""The things in a scene, and where a layout puts them."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from demoforge_core.config.base import Config, ConfigPath, Vector

_Unit = Annotated[float, Field(ge=0, le=1)]
Colour = tuple[_Unit, _Unit, _Unit]
Friction = tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]
"""Sliding, torsional and rolling."""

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
    """A mesh's STL or OBJ file. It collides as its convex hull."""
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
    """A free rigid body."""

    parts: tuple[ObjectPart, ...] = Field(min_length=1)
    mass: PositiveFloat
    radius: PositiveFloat
    """Of a circle on the floor that covers the object. Layouts keep these circles apart."""
    rest_height: NonNegativeFloat = 0.0
    """The height of its origin when it lies on the floor."""
    symmetry: int = Field(default=1, ge=1, le=36)
    """How many equally spaced turns about its z axis leave it as good as the same."""
    colour: Colour = (0.6, 0.6, 0.6)
    friction: Friction = (1.0, 0.005, 0.0001)

    @model_validator(mode="after")
    def _has_substance(self) -> Self:
        if not any(part.solid for part in self.parts):
            raise ValueError("at least one part must be solid.")
        return self


class Placement(Config):
    """Where an object lands: uniformly within `spread` of `centre`, and `yaw_spread` of `yaw`."""

    centre: tuple[float, float]
    spread: tuple[NonNegativeFloat, NonNegativeFloat] = (0.0, 0.0)
    yaw: float = 0.0
    yaw_spread: NonNegativeFloat = 0.0


class PlacementRules(Config):
    """How far apart objects are placed, in metres, and how they settle."""

    min_gap: NonNegativeFloat = 0.02
    base_clearance: NonNegativeFloat = 0.22
    """No object comes this near an arm's base."""
    drop_height: NonNegativeFloat = 0.02
    settle_s: float = Field(default=0.5, ge=0, le=10)


class Floor(Config):
    texture: ConfigPath | None = None
    """A PNG. Without one the floor is a grey checkerboard."""
    tile_size: PositiveFloat = 0.5
    friction: Friction = (1.0, 0.005, 0.0001)
