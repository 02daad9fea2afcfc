"""The steps by which the scripted operator does a task."""

from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from demoforge_core.config import Config, Vector


class ScriptStep(Config):
    """A move, then a change of the trigger, then a pause. Each is optional."""

    object: str | None = None
    """The move ends at `offset` from this object, turned by its yaw. Without one, `offset` is a
    displacement in the world frame."""
    offset: Vector = (0.0, 0.0, 0.0)
    holding: str | None = None
    """Bring this held object to that point, and not the tool."""
    yaw: float | None = None
    """Point the tool down, with its x axis at this angle from the object's."""
    symmetry: int = Field(default=2, ge=1, le=36)
    """How many equally spaced yaws would serve. The nearest is taken."""
    tilt: float = 0.0
    """Turn the tool about its own x axis during the move."""
    speed: PositiveFloat = 0.14
    gripper: float | None = Field(default=None, ge=0, le=1)
    pause_s: NonNegativeFloat = 0.0

    @model_validator(mode="after")
    def _names_what_it_refers_to(self) -> Self:
        if self.object is None and (self.yaw is not None or self.holding is not None):
            raise ValueError("'yaw' and 'holding' need an 'object'.")
        return self
