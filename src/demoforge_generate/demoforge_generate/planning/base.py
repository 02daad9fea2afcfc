"""What a motion planner is, and what it is told of the world."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from demoforge_core.geometry.poses import Array


class CollisionWorld(Protocol):
    """The scene at one instant, in which one arm can be tried in other postures."""

    @property
    def held(self) -> list[str]:
        """The objects that move with the hand."""

    def nearer_than(self, distance_m: float, joints: Array) -> set[str]:
        """List the pairs of things that would be that near at those joints, each as `a and b`."""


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
