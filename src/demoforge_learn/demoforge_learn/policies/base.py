"""What can be evaluated."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from numpy.typing import ArrayLike

from demoforge_learn.interface import Interface, Observation


class Policy(Protocol):
    """If it has a `reset()`, that is called before each episode."""

    def __call__(self, observation: Observation) -> ArrayLike:
        """One action, or rows of them to take before it is asked again."""


@dataclass(frozen=True)
class Candidate:
    name: str
    load: Callable[[], Policy]
    """Each worker calls it, so it must be picklable."""
    interface: Interface | None = None
    task: str = ""
    layout_seeds: tuple[int, ...] = ()
    """Those that it is known to have been trained on."""
