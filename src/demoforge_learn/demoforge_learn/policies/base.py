"""What can be evaluated."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from numpy.typing import ArrayLike

from demoforge_core.errors import DemoforgeError
from demoforge_data.features.keys import ACTION
from demoforge_data.features.observations import Observation
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.policies.statistics import Statistics


class Policy(Protocol):
    """Maps an observation to actions.

    If it has a `reset()`, that is called before each episode. An `instruction` is set.
    """

    def __call__(self, observation: Observation, /) -> ArrayLike:
        """Return one action, or rows of them to take before it is asked again."""


@dataclass(frozen=True)
class TrainingData:
    """What another trainer's checkpoint says of the data that it learnt from."""

    checkpoint: Path
    root: Path | None
    """Where that data was. Something else may be there now."""
    statistics: Statistics


@dataclass(frozen=True)
class PolicyCandidate:
    name: str
    load: Callable[[], Policy]
    """Each worker calls it, so it must be picklable."""
    interface: PolicyInterface | None = None
    """Only if the policy itself holds it. `choose_interface` gives the one to use."""
    task: str = ""
    layout_seeds: tuple[int, ...] = ()
    """Those that it is known to have been trained on."""
    shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """What it is known to need, where it knows less than a whole interface."""
    robot: str = ""
    training: TrainingData | None = None
    longest_take_s: float = 0.0
    """Of those that it is known to have learnt from."""

    def check_shapes(self, interface: PolicyInterface) -> None:
        given = interface.shapes() | {ACTION: (len(interface.definition.action_names()),)}
        for key, shape in self.shapes.items():
            if given.get(key) != shape:
                raise DemoforgeError(
                    f"the policy was made for {key} of shape {shape}, and here that is "
                    f"{given.get(key, 'absent')}. Name the export that it learnt from: "
                    "--like EXPORT, or like:=EXPORT in a launch."
                )
