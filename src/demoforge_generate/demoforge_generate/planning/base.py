"""What a motion planner is, and what it is told of the world."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from demoforge_core.geometry.poses import Array

CLEARANCE_M = 0.015
"""It leaves room for what lies between two checks, for rounded corners and for the servo's lag."""
HAND = "the hand"
ROBOT = (HAND, "the arm")


def clearance_m(pair: tuple[str, str], size: float) -> float:
    """Give the room to keep between two things. A small arm's own parts pass close by design."""
    return CLEARANCE_M * size**2 if pair[0] in ROBOT and pair[1] in ROBOT else CLEARANCE_M


class CollisionWorld(Protocol):
    """The scene at one instant, in which one arm can be tried in other postures."""

    @property
    def held(self) -> list[str]:
        """The objects that move with the hand."""

    def shape_fingers(self, command: float | None) -> None:
        """Pose the fingers as for that command with nothing between them, or as they are now."""

    def gaps(self, joints: Array) -> dict[tuple[str, str], float]:
        """Measure between each two things that would be within the clearance, at those joints."""


class Planner(Protocol):
    def __call__(
        self,
        start: Array,
        goal: Array,
        limits: Array,
        is_free: Callable[[Array], bool],
        rng: np.random.Generator,
    ) -> Array | None:
        """Find the corners of a short, free path of joint positions, or None. Both ends are free.

        `limits` has a row for each joint. The result depends on the arguments alone.
        """
