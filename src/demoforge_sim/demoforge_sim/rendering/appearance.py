"""Which of a model's geoms are drawn, and in what colour."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array

_LAST_DRAWN_GROUP = 2


def drawn_geoms(model: Any) -> NDArray[np.bool_]:
    """Mark the geoms that an image may show, as against those that only collide."""
    return np.asarray(model.geom_group <= _LAST_DRAWN_GROUP)


def colours_of(model: Any) -> Array:
    """Give each geom's RGBA. Its own outweighs its material's, unless it is the default grey."""
    inherits = (model.geom_matid >= 0) & (model.geom_rgba == (0.5, 0.5, 0.5, 1)).all(axis=1)
    colours = np.array(model.geom_rgba)
    colours[inherits] = model.mat_rgba[model.geom_matid[inherits]]
    return colours
