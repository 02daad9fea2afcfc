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
    """The move ends at `offset` from this object, turned by its yaw, or in this part's frame."""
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
    joint: str | None = None
    """Or go with this hinge or slide of `object`, from where the tool is, until it is at `to`."""
    to: float | None = None
    keep_orientation: bool = False
    """Follow a hinge's arc without turning the tool, as when a fingertip pushes a lid."""
    speed: PositiveFloat = 0.14
    tolerance: PositiveFloat | None = None
    """Move straight, with a steady hand, and correct the result until it is this near."""
    blend: NonNegativeFloat = 0.0
    """Go on to the next step, without stopping, once the tool is this near the end of the move."""
    gripper: float | None = Field(default=None, ge=0, le=1)
    pause_s: NonNegativeFloat = 0.0

    @model_validator(mode="after")
    def _names_what_it_refers_to(self) -> Self:
        if self.object is not None and self.position is not None:
            raise ValueError("give 'object' or 'position', and not both.")
        if self.is_relative and (self.yaw is not None or self.holding is not None):
            raise ValueError("'yaw' and 'holding' need an 'object' or a 'position'.")
        return self

    @model_validator(mode="after")
    def _has_one_kind_of_move(self) -> Self:
        if self.joint is None:
            if self.to is not None or self.keep_orientation:
                raise ValueError("'to' and 'keep_orientation' need a 'joint'.")
        elif self.object is None or self.to is None:
            raise ValueError("'joint' needs the 'object' that has it, and the position 'to'.")
        elif any(self.offset) or self.tilt or self.yaw is not None or self.holding is not None:
            raise ValueError(
                "a step with 'joint' starts where the tool is. "
                "Put 'offset', 'yaw', 'tilt' and 'holding' in the step before."
            )
        if self.blend and (self.tolerance or self.joint or self.pause_s):
            raise ValueError(
                "'blend' does not stop, so it cannot go with 'tolerance', 'joint' or 'pause_s'."
            )
        if self.blend and self.gripper is not None:
            raise ValueError("'blend' does not stop. Give 'gripper' a step of its own.")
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
