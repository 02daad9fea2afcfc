"""The colours of the robot, the objects and the floor."""

import numpy as np
from pydantic import Field

from demoforge_sim.rendering.appearance import colours_of
from demoforge_sim.synthetic.instances import choose
from demoforge_sim.synthetic.randomisers.base import Names, Randomiser
from demoforge_sim.synthetic.stage import Stage


class Colours(Randomiser):
    """Shifts the colours of instances. Parts that were of one colour still are."""

    targets: Names = ("objects", "robot")
    amount: float = Field(default=0.25, ge=0, le=1)
    """How far each goes toward a random colour. At 1, a red cube may be any."""

    def apply(self, stage: Stage, rng: np.random.Generator) -> None:
        colours = colours_of(stage.model)
        for instance in choose(stage.instances, self.targets):
            palette, uses = np.unique(colours[instance.geoms], axis=0, return_inverse=True)
            palette[:, :3] += self.amount * (rng.random((len(palette), 3)) - palette[:, :3])
            stage.model.geom_rgba[instance.geoms] = palette[uses.reshape(-1)]
