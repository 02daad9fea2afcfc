"""What a generation algorithm is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from demoforge_core.poses import Array
from demoforge_core.task import TaskDescription
from demoforge_generate.datastream import Datastream


@dataclass(frozen=True)
class Stretch:
    """Actions during which no arm changes its subtask."""

    actions: Array
    subtasks: Mapping[str, int]
    sources: Mapping[str, str]
    """By arm, the take that its subtask is made from."""


class PlanningError(Exception):
    """It ends the attempt as a failure."""

    def __init__(self, arm: str, subtask: int, source: str, reason: str) -> None:
        self.arm, self.subtask, self.source, self.reason = arm, subtask, source, reason
        super().__init__(reason)


class Algorithm(Protocol):
    uses_start_signals: bool

    def check(self, task: TaskDescription) -> None:
        """Refuse a task that it cannot do."""

    def plan(self, stream: Datastream, env_id: int, rng: np.random.Generator) -> Iterator[Stretch]:
        """Each stretch has been carried out by the time that the next is asked for."""
