"""Tells which things touch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoforge_sim.scene.index import Mask

GeomPairs = NDArray[np.int32]


def touching_geoms(data: Any) -> GeomPairs:
    """Copy the pairs of geoms that are in contact, as of the last step or `mj_collision`."""
    contact = data.contact
    return np.asarray(contact.geom[contact.exclude == 0])


def touch(pairs: GeomPairs, first: Mask, second: Mask) -> bool:
    return bool((first[pairs] & second[pairs[:, ::-1]]).any())
