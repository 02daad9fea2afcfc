"""Things that lie about and have no part in the task."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat

from demoforge_core.geometry.poses import Array
from demoforge_sim.synthetic.instances import DISTRACTOR
from demoforge_sim.synthetic.props import SceneBuilder
from demoforge_sim.synthetic.randomisers.base import Randomiser, Range
from demoforge_sim.synthetic.randomisers.likeness import CYLINDER, ObjectLooks
from demoforge_sim.synthetic.stage import Stage

_PLACES, _PLACES_EACH = 40, 8
"""How many places are drawn for distractors to choose from, and how many more for each."""


class Distractors(Randomiser):
    """Scatters shapes on the table or floor that the task's objects start on.

    None has the colour of an object, nor its shape if another is left. They keep clear of all that
    comes near in the take, so nothing passes through one. One that finds no room is left out.
    """

    count: Range[Annotated[int, Field(ge=0, le=100)]] = (2, 6)
    size: Range[PositiveFloat] = (0.03, 0.08)
    """Of each side, in metres."""
    x: Range[float] = (0.2, 0.8)
    y: Range[float] = (-0.45, 0.45)
    within: PositiveFloat | None = None
    """In place of `x` and `y`: how far they may be from an object, along each of those."""

    def prepare(self, builder: SceneBuilder) -> None:
        builder.add_distractors(self.count[1])

    def apply(self, stage: Stage, rng: np.random.Generator) -> None:
        model, space, looks = stage.model, stage.free_space(), ObjectLooks.of(stage)
        own = [each for each in stage.instances if each.kind == DISTRACTOR and not each.is_object]
        geoms = np.array([each.geoms[0] for each in own], int)
        is_used = model.geom_rgba[geoms, 3] > 0
        spare = geoms[~is_used][: rng.integers(self.count[0], self.count[1] + 1)].tolist()
        places = self._draw_places(space.starts, _PLACES + _PLACES_EACH * len(spare), rng)
        gaps = space.gaps(places, self.size[1])
        for geom in geoms[is_used]:
            gaps = np.minimum(gaps, _gaps_to(geom, model, places))
        halves = (rng.uniform(*self.size, (len(spare), 3)) / 2).tolist()
        colours = looks.other_colours(rng, len(spare))
        for geom, (x, y, z), colour in zip(spare, halves, colours, strict=True):
            shape, yaw = looks.other_shape(rng), math.pi * rng.random()
            half = (x, x if shape == CYLINDER else y, z)
            radius, body = math.hypot(*half[:2]), model.geom_bodyid[geom]
            free = (place for place in places[gaps > radius] if space.supports(place, radius))
            if (place := next(free, None)) is None:
                continue
            model.body_pos[body] = *place, space.height + z
            model.body_quat[body] = math.cos(yaw), 0, 0, math.sin(yaw)
            model.geom_type[geom], model.geom_rgba[geom] = shape, (*colour, 1)
            model.geom_size[geom] = (x, z, 0) if shape == CYLINDER else half
            model.geom_aabb[geom, 3:], model.geom_rbound[geom] = half, math.hypot(*half)
            gaps = np.minimum(gaps, _gaps_to(geom, model, places))

    def _draw_places(self, objects: Array, count: int, rng: np.random.Generator) -> Array:
        if self.within is None or not len(objects):
            return np.array([rng.uniform(*self.x, count), rng.uniform(*self.y, count)]).T
        nearest = objects[rng.integers(len(objects), size=count), :2]
        return np.asarray(nearest + rng.uniform(-self.within, self.within, (count, 2)))


def _gaps_to(geom: int, model: Any, places: Array) -> Array:
    """Measure from each place to a distractor that has been put down."""
    x, y, _ = model.body_pos[model.geom_bodyid[geom]].tolist()
    return np.asarray(np.hypot(places[:, 0] - x, places[:, 1] - y) - model.geom_rbound[geom])
