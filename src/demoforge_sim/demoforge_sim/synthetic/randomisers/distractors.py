"""Things that lie about and have no part in the task."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat

from demoforge_core.geometry.poses import Array
from demoforge_sim.synthetic.instances import DISTRACTOR, Instance
from demoforge_sim.synthetic.props import SceneBuilder
from demoforge_sim.synthetic.randomisers.base import Randomiser, Range
from demoforge_sim.synthetic.randomisers.likeness import CYLINDER, ObjectLooks
from demoforge_sim.synthetic.stage import Stage

_TRIES = 50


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

    def prepare(self, builder: SceneBuilder) -> None:
        builder.add_distractors(self.count[1])

    def apply(self, stage: Stage, rng: np.random.Generator) -> None:
        model, space, looks = stage.model, stage.free_space(), ObjectLooks.of(stage)
        own = [each for each in stage.instances if each.kind == DISTRACTOR and not each.is_object]
        spare = [each for each in own if not model.geom_rgba[each.geoms, 3].any()]
        for instance in spare[: rng.integers(self.count[0], self.count[1] + 1)]:
            shape, half = looks.other_shape(rng), rng.uniform(*self.size, 3) / 2
            size = half
            if shape == CYLINDER:
                half[1], size = half[0], np.array([half[0], half[2], 0])
            radius, yaw = np.hypot(*half[:2]), rng.uniform(0, np.pi)
            places = np.column_stack([rng.uniform(*ends, _TRIES) for ends in (self.x, self.y)])
            gaps = np.minimum(space.gaps(places, self.size[1]), _gaps_to(own, model, places))
            free = (place for place in places[gaps > radius] if space.supports(place, radius))
            if (place := next(free, None)) is None:
                continue
            body, (geom,) = model.body(instance.body), instance.geoms
            body.pos, body.quat = (*place, space.height + half[2]), (np.cos(yaw), 0, 0, np.sin(yaw))
            model.geom_type[geom], model.geom_size[geom] = shape, size
            model.geom_aabb[geom, 3:], model.geom_rbound[geom] = half, np.linalg.norm(half)
            model.geom_rgba[geom] = *looks.other_colour(rng), 1


def _gaps_to(distractors: list[Instance], model: Any, places: Array) -> Array:
    """Measure from each place to the nearest distractor that has been put down."""
    geoms = np.concatenate([each.geoms for each in distractors])
    geoms = geoms[model.geom_rgba[geoms, 3] > 0]
    offsets = places[:, None] - model.body_pos[model.geom_bodyid[geoms], :2]
    gaps = np.linalg.norm(offsets, axis=2) - model.geom_rbound[geoms]
    return np.asarray(gaps.min(axis=1, initial=np.inf))
