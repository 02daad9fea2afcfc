"""The steps by which the scripted operator does a task."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from demoforge_core.config.base import Config, Vector


class ScriptStep(Config):
    """A wait, a move, a change of the trigger and a pause. Each is optional."""

    meet: str | None = None
    """Wait until every arm that has a step of this name has come to it."""
    object: str | None = None
    """The move ends at `offset` from this object, turned by its yaw."""
    position: Vector | None = None
    """Or from this point of the world. With neither, `offset` is a displacement."""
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
        if self.object is not None and self.position is not None:
            raise ValueError("give 'object' or 'position', and not both.")
        if self.is_relative and (self.yaw is not None or self.holding is not None):
            raise ValueError("'yaw' and 'holding' need an 'object' or a 'position'.")
        return self

    @property
    def is_relative(self) -> bool:
        return self.object is None and self.position is None


def check_meetings(scripts: Mapping[str, Sequence[ScriptStep]]) -> None:
    """Raise ValueError if an arm would wait for ever, or for no one."""
    meetings = [[step.meet for step in steps if step.meet] for steps in scripts.values()]
    order = TopologicalSorter[str]()
    for names in meetings:
        if alone := [name for name in names if sum(name in each for each in meetings) < 2]:
            raise ValueError(f"operator: no other arm has a step with `meet: {alone[0]}`.")
        for earlier, later in pairwise(names):
            order.add(later, earlier)
    try:
        order.prepare()
    except CycleError as error:
        raise ValueError(
            f"operator: the arms would wait for each other at {error.args[1][0]!r}. "
            "Give each `meet` once for an arm, and in one order for all."
        ) from None
