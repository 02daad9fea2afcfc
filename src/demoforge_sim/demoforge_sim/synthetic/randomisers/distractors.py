"""Things that lie on the floor and have no part in the task."""

from typing import Annotated

import mujoco
import numpy as np
from pydantic import Field, PositiveFloat

from demoforge_sim.synthetic.instances import DISTRACTOR
from demoforge_sim.synthetic.props import SceneBuilder
from demoforge_sim.synthetic.randomisers.base import Randomiser, Range
from demoforge_sim.synthetic.stage import Stage

_GEOM = mujoco.mjtGeom
_SHAPES = _GEOM.mjGEOM_BOX, _GEOM.mjGEOM_ELLIPSOID, _GEOM.mjGEOM_CYLINDER
_TRIES = 50


class Distractors(Randomiser):
    """Scatters shapes on the floor.

    They keep clear of all that comes near the floor in the take, so nothing passes through one.

    One that finds no room is left out.
    """

    count: Range[Annotated[int, Field(ge=0, le=100)]] = (2, 6)
    size: Range[PositiveFloat] = (0.03, 0.08)
    """Of each side, in metres."""
    x: Range[float] = (0.2, 0.8)
    y: Range[float] = (-0.45, 0.45)

    def prepare(self, builder: SceneBuilder) -> None:
        builder.add_distractors(self.count[1])

    def apply(self, stage: Stage, rng: np.random.Generator) -> None:
        model, taken = stage.model, stage.footprints(self.size[1])
        spare = []
        for each in (i for i in stage.instances if i.kind == DISTRACTOR and not i.is_object):
            if model.geom_rgba[each.geoms, 3].any():
                taken = np.vstack(
                    [taken, (*model.body_pos[each.body, :2], *model.geom_rbound[each.geoms])]
                )
            else:
                spare.append(each)
        for instance in spare[: rng.integers(self.count[0], self.count[1] + 1)]:
            shape, half = _SHAPES[rng.integers(len(_SHAPES))], rng.uniform(*self.size, 3) / 2
            size = half
            if shape == _GEOM.mjGEOM_CYLINDER:
                half[1], size = half[0], np.array([half[0], half[2], 0])
            radius, yaw = np.hypot(*half[:2]), rng.uniform(0, np.pi)
            places = np.column_stack([rng.uniform(*ends, _TRIES) for ends in (self.x, self.y)])
            gaps = np.linalg.norm(places[:, None] - taken[:, :2], axis=2) - taken[:, 2]
            if not len(free := places[(gaps > radius).all(axis=1)]):
                continue
            taken = np.vstack([taken, (*free[0], radius)])
            body, (geom,) = model.body(instance.body), instance.geoms
            body.pos, body.quat = (*free[0], half[2]), (np.cos(yaw), 0, 0, np.sin(yaw))
            model.geom_type[geom], model.geom_size[geom] = shape, size
            model.geom_aabb[geom, 3:], model.geom_rbound[geom] = half, np.linalg.norm(half)
            model.geom_rgba[geom] = *rng.random(3), 1
