"""The direction, strength and tint of each light."""

import numpy as np
from pydantic import Field, NonNegativeFloat

from demoforge_core.geometry.poses import rotation_matrix
from demoforge_sim.synthetic.randomisers.base import Randomiser, Range, random_turn
from demoforge_sim.synthetic.stage import Stage


class Lights(Randomiser):
    brightness: Range[NonNegativeFloat] = (0.6, 1.4)
    """A factor, drawn for each light."""
    tint: float = Field(default=0.15, ge=0, le=1)
    """The share by which each of red, green and blue may differ."""
    angle_deg: float = Field(default=40.0, ge=0, le=180)

    def apply(self, stage: Stage, rng: np.random.Generator) -> None:
        model = stage.model
        colours = *model.light_diffuse, model.vis.headlight.diffuse, model.vis.headlight.ambient
        brightnesses = rng.uniform(*self.brightness, (len(colours), 1))
        tints = 1 + rng.uniform(-self.tint, self.tint, (len(colours), 3))
        for colour, factors in zip(colours, brightnesses * tints, strict=True):
            colour *= factors
        for direction in model.light_dir:
            direction[:] = rotation_matrix(random_turn(rng, self.angle_deg)) @ direction
