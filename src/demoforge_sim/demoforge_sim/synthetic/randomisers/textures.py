"""Images on the floor, on objects and on the sky."""

import numpy as np
from pydantic import PositiveFloat

from demoforge_sim.synthetic.instances import choose
from demoforge_sim.synthetic.props import SKY, SceneBuilder
from demoforge_sim.synthetic.randomisers.base import Names, Randomiser, Range
from demoforge_sim.synthetic.randomisers.texture_images import TextureImages, draw_texture
from demoforge_sim.synthetic.stage import Stage


class Textures(Randomiser):
    targets: Names = ("floor",)
    images: TextureImages = ()
    tile_size: Range[PositiveFloat] = (0.3, 1.0)
    """On the floor or the table, in metres."""

    def prepare(self, builder: SceneBuilder) -> None:
        for instance in choose(builder.instances, self.targets):
            builder.add_canvas(instance)

    def apply(self, stage: Stage, rng: np.random.Generator) -> None:
        for instance in choose(stage.instances, self.targets):
            stage.paint(instance, draw_texture(self.images, rng), rng.uniform(*self.tile_size))


class Background(Randomiser):
    images: TextureImages = ()

    def prepare(self, builder: SceneBuilder) -> None:
        builder.add_sky()

    def apply(self, stage: Stage, rng: np.random.Generator) -> None:
        stage.set_texture(SKY, draw_texture(self.images, rng))
