"""When an episode has succeeded: the task's rule has held for a while, with all at rest."""

import numpy as np

from demoforge_core.task.conditions import World

SETTLED_S = 0.5
_AT_REST_M_S = 0.005


def at_rest(world: World) -> bool:
    return bool(max(map(np.linalg.norm, world.velocities.values())) < _AT_REST_M_S)
