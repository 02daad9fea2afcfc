"""What a randomiser is."""

import math
from abc import abstractmethod
from typing import Annotated, Literal, TypeVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from demoforge_core.config.base import Config
from demoforge_core.geometry.poses import Array
from demoforge_sim.synthetic.props import SceneBuilder
from demoforge_sim.synthetic.stage import Stage

N = TypeVar("N", bound=float)


def _rising(ends: tuple[N, N]) -> tuple[N, N]:
    if ends[0] > ends[1]:
        raise ValueError(f"give the lower end first, as in [{ends[1]}, {ends[0]}].")
    return ends


def _both_ends(value: object) -> object:
    return (value, value) if isinstance(value, int | float | str) else value


Range = Annotated[tuple[N, N], BeforeValidator(_both_ends), AfterValidator(_rising)]
"""Two ends, or one number for both."""
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]


class Randomiser(Config):
    """Changes how a scene looks. A subclass's fields are its keys in YAML."""

    each: Literal["take", "frame"] = "take"

    def prepare(self, builder: SceneBuilder) -> None:
        """Add what the scene lacks, once, before it is compiled."""

    @abstractmethod
    def apply(self, stage: Stage, rng: np.random.Generator) -> None:
        """Change `stage.model`, which has the look that the randomisers before this one left."""


def random_turn(rng: np.random.Generator, most_deg: float) -> Array:
    """Draw a rotation vector."""
    axis = rng.normal(size=3)
    return np.asarray(axis * (math.radians(most_deg * rng.random()) / math.hypot(*axis)))
