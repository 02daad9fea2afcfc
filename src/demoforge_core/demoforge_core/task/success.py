"""Decides whether an episode has succeeded, for every part of demoforge that needs to know."""

from collections.abc import Sequence

import numpy as np

from demoforge_core.streams.action import RATE_HZ
from demoforge_core.task.conditions import Condition, World

SETTLED_S = 0.5
_AT_REST_M_S = 0.005
_JOINT_AT_REST = 0.02
"""In metres or radians a second."""


class SuccessMonitor:
    """Applies a task's success rule.

    An episode succeeds if the rule `holds` on its last row. An operator, a script or a trim
    chooses that row. Generation and evaluation have nobody to choose it, so they `update` the
    monitor at each row and end once it has `settled`.

    Args:
        rule: The conditions that must all hold.
        rate_hz: How often `update` is called.
    """

    def __init__(self, rule: Sequence[Condition], rate_hz: float = RATE_HZ) -> None:
        self._rule, self._rows_to_settle = rule, SETTLED_S * rate_hz
        self._rows_at_rest = self._rows_held = 0

    def holds(self, world: World) -> bool:
        return self.first_unmet(world) is None

    def first_unmet(self, world: World) -> int | None:
        """Give the number of the first condition that does not hold, or None if all do."""
        for number, condition in enumerate(self._rule):
            if not condition.holds(world):
                return number
        return None

    def update(self, world: World) -> None:
        """Take in the episode's next row."""
        at_rest = max(map(np.linalg.norm, world.velocities.values())) < _AT_REST_M_S
        at_rest &= max(map(abs, world.joint_speeds.values()), default=0) < _JOINT_AT_REST
        self._rows_at_rest = self._rows_at_rest + 1 if at_rest else 0
        self._rows_held = self._rows_held + 1 if at_rest and self.holds(world) else 0

    @property
    def settled(self) -> bool:
        """Whether the rule has held for SETTLED_S, with every object at rest."""
        return self._rows_held >= self._rows_to_settle

    @property
    def stuck(self) -> bool:
        """Whether every object has been at rest for SETTLED_S, and the rule does not hold."""
        return not self._rows_held and self._rows_at_rest >= self._rows_to_settle
