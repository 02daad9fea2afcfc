"""What a generation algorithm is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_core.task import TaskDescription
from demoforge_core.task.constraints import Place
from demoforge_core.task.subtasks import AlgoParams
from demoforge_generate.datastream import Datastream
from demoforge_generate.demos.demonstration import Demonstration
from demoforge_generate.demos.pool import SourcePool


@dataclass(frozen=True)
class ArmActions:
    """What one arm does during a stretch."""

    actions: Array
    """A row for each step: joint targets, then the gripper's, and then any fingers'."""
    subtask: int
    source: str
    """The name of the demonstration that the subtask is made from."""
    in_transit: bool = False
    """Whether it is on its way to where the source's motion begins."""
    source_rows: NDArray[np.intp] | None = None
    """For each step, the row of the source that it repeats."""


Stretch: TypeAlias = Mapping[str, ArmActions]
"""By arm, with equally many rows. An arm that is left out is between subtasks, and holds still."""


class PlanningError(Exception):
    """Raise it from `Algorithm.plan` to end the attempt as a failure of that subtask."""

    def __init__(self, place: Place, source: str, reason: str, detail: str = "") -> None:
        """Failures are counted by their `reason`. A `detail` may add this attempt's figures."""
        self.place, self.source, self.reason, self.detail = place, source, reason, detail
        super().__init__(reason)


class Algorithm(ABC):
    """Plans the actions of an attempt.

    Each attempt gets a new instance, made with no arguments, so nothing carries over from one
    attempt to the next. That is what makes a run the same with any number of workers.
    """

    params_type: ClassVar[type[AlgoParams]] = AlgoParams
    """Every subtask's `algo_params` is checked against it before a run starts."""
    uses_start_signals: ClassVar[bool] = False
    """Whether a source's subtasks begin at their start signals."""
    moves_several_arms: ClassVar[bool | None] = None
    """True if it needs two arms or more, False if it needs exactly one, and None for either."""
    attempts_per_round: ClassVar[int] = 50
    """How many attempts lie between calls of `grow_pool`."""

    def check(self, task: TaskDescription) -> None:  # noqa: B027 (most can do any task)
        """Raise `DemoforgeError` for a task that it cannot do."""

    @abstractmethod
    def plan(self, stream: Datastream, env_id: int, rng: np.random.Generator) -> Iterator[Stretch]:
        """Yield the attempt's actions. Each stretch is carried out before the next is asked for.

        Args:
            stream: What is added to its `source_pool` here lasts for this attempt only.
            env_id: The environment of `stream` that this attempt runs in.
            rng: The only randomness that it may use.
        """

    def grow_pool(  # noqa: B027 (most keep to the sources that they were given)
        self, pool: SourcePool, successes: Sequence[Demonstration]
    ) -> None:
        """Add sources for the rest of the run. This is called before each round of attempts.

        One instance gets all these calls, in the process that started the run. A resumed run makes
        them all again.

        Args:
            successes: The takes of the round before, in order. The first round has none.
        """
