"""Where a layout puts a task's objects."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Self

from pydantic import Field, NonNegativeFloat, model_validator

from demoforge_core.config.base import Config
from demoforge_core.task.objects import owner_of
from demoforge_core.task.ranges import AnyAmount


class Placement(Config):
    """Where an object lands: uniformly within `spread` of `centre`, and `yaw_spread` of `yaw`.

    These are in the world's frame, or in that of the object that it is on or in.
    """

    centre: tuple[float, float] | None = None
    """Without it, the middle of its support, or where the scene has it."""
    spread: tuple[NonNegativeFloat, NonNegativeFloat] = (0.0, 0.0)
    yaw: float = 0.0
    yaw_spread: NonNegativeFloat = 0.0
    roll: float = 0.0
    pitch: float = 0.0
    z: float | None = None
    """Of its origin. By default it is put down on what is under it."""
    rests_on: str | None = None
    """It is put on the highest surface of this object or part."""
    inside: str | None = None
    """It is put on the lowest surface of this object or part on which it fits."""
    joints: dict[str, AnyAmount] = {}

    @model_validator(mode="after")
    def _has_one_support(self) -> Self:
        if self.rests_on and self.inside:
            raise ValueError("give 'rests_on' or 'inside', and not both.")
        return self

    @property
    def support(self) -> str | None:
        return self.rests_on or self.inside

    @property
    def moves_it(self) -> bool:
        """Whether it says anything but joint positions."""
        return self != Placement(joints=self.joints)


class PlacementRules(Config):
    """How far apart objects are placed, in metres, and how they settle."""

    min_gap: NonNegativeFloat = 0.02
    base_clearance: NonNegativeFloat | None = None
    """No loose object comes this near an arm's base. By default 0.22, or less for a small arm."""
    drop_height: NonNegativeFloat | None = None
    """By default 0.001, but 0.02 for an object that states its `radius` or `rest_height`."""
    settle_s: float = Field(default=0.5, ge=0, le=10)


def supports_first(placements: Mapping[str, Placement]) -> list[str]:
    """Order the objects so that each comes after the one that it is on or in."""
    order = TopologicalSorter[str]()
    for name, placement in sorted(placements.items()):
        order.add(name, *([owner_of(placement.support)] if placement.support else []))
    try:
        return [name for name in order.static_order() if name in placements]
    except CycleError as error:
        raise ValueError(f"{' on '.join(error.args[1])}: nothing can rest on itself.") from None
