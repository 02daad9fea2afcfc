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
        colours, chosen = colours_of(stage.model).tolist(), choose(stage.instances, self.targets)
        # A patch is the geoms of one instance that have one colour.
        patches: dict[tuple[int, tuple[float, ...]], int] = {}
        uses = {
            geom: patches.setdefault((place, tuple(colours[geom])), len(patches))
            for place, instance in enumerate(chosen)
            for geom in instance.geoms.tolist()
        }
        palette = np.reshape([colour for _, colour in patches], (-1, 4))
        keeps_hue = np.array([self.keep_hue and chosen[place].is_object for place, _ in patches])
        rgb = palette[:, :3]
        factors = 1 + self.amount * rng.uniform(-_SHADE, _SHADE, (len(rgb), 1))
        shaded = rgb * np.minimum(factors, 1 / rgb.max(axis=1, keepdims=True, initial=1e-6))
        shifted = rgb + self.amount * (rng.random(rgb.shape) - rgb)
        rgb[:] = np.where(keeps_hue[:, None], shaded, shifted)
        stage.model.geom_rgba[list(uses)] = palette[list(uses.values())]
