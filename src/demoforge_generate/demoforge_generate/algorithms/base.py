"""What a generation algorithm is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.task import TaskDescription
from demoforge_core.task.constraints import Place
from demoforge_generate.datastream import Datastream


@dataclass(frozen=True)
class Part:
    """What one arm does during a stretch."""

    actions: Array
    subtask: int
    source: str
    """The take that the subtask is made from."""
    in_transit: bool
    """Whether it is on its way to where the source's motion begins."""


Stretch: TypeAlias = Mapping[str, Part]
"""By arm, with equally many rows. An arm that is left out is between subtasks, and holds still."""


class PlanningError(Exception):
    """It ends the attempt as a failure."""

    def __init__(self, place: Place, source: str, reason: str) -> None:
        self.place, self.source, self.reason = place, source, reason
        super().__init__(reason)


class Algorithm(Protocol):
    uses_start_signals: bool
    moves_several_arms: bool

    def check(self, task: TaskDescription) -> None:
        """Refuse a task that it cannot do."""

    def plan(self, stream: Datastream, env_id: int, rng: np.random.Generator) -> Iterator[Stretch]:
        """Each stretch has been carried out by the time that the next is asked for."""
