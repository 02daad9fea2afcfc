"""The colours of the robot, the objects and the floor."""

import numpy as np
from pydantic import Field

from demoforge_sim.rendering.appearance import colours_of
from demoforge_sim.synthetic.instances import choose
from demoforge_sim.synthetic.randomisers.base import Names, Randomiser
from demoforge_sim.synthetic.stage import Stage

_SHADE = 0.6
"""At the default amount, orange does not turn brown, nor white grey."""


class Colours(Randomiser):
    """Shifts the colours of instances. Parts that were of one colour still are."""

    targets: Names = ("objects", "robot")
    amount: float = Field(default=0.25, ge=0, le=1)
    """How far each goes toward a random colour."""
    keep_hue: bool = True
    """Whether the task's objects only get lighter or darker, so that a red cube stays red."""

    def apply(self, stage: Stage, rng: np.random.Generator) -> None:
        colours = colours_of(stage.model)
        for instance in choose(stage.instances, self.targets):
            palette, uses = np.unique(colours[instance.geoms], axis=0, return_inverse=True)
            rgb = palette[:, :3]
            if instance.is_object and self.keep_hue:
                factors = 1 + self.amount * rng.uniform(-_SHADE, _SHADE, (len(rgb), 1))
                rgb *= np.minimum(factors, 1 / rgb.max(axis=1, keepdims=True, initial=1e-6))
            else:
                rgb += self.amount * (rng.random(rgb.shape) - rgb)
            stage.model.geom_rgba[instance.geoms] = palette[uses.reshape(-1)]
