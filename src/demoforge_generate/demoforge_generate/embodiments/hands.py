"""Works out how far another robot's grippers are asked to close, from its actions."""

from collections.abc import Mapping

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.robot.gripper import closure
from demoforge_formats.isaaclab.gripper import is_switch, switch_closure
from demoforge_generate.embodiments.foreign import ForeignEmbodiment

# A tracked hand that grasps nothing still trembles.
_IDLE_SHARE = 0.25


def hand_closures(embodiment: ForeignEmbodiment, hands: Mapping[str, Array]) -> dict[str, Array]:
    """Give each hand's commands from 0 (open) to 1 (closed).

    Unless the embodiment states a hand's ends, it is Isaac Lab's binary gripper if it looks like
    one. Any other hand begins open, and is closed where it is farthest from that.

    Args:
        hands: By end effector, its gripper's columns of the actions.
    """
    widest = max((np.abs(rows - rows[0]).max() for rows in hands.values()), default=0.0)
    closures = {}
    for eef, rows in hands.items():
        if eef in embodiment.hand_open:
            ends = zip(embodiment.hand_open[eef], embodiment.hand_close[eef], strict=True)
            closures[eef] = closure({str(n): pair for n, pair in enumerate(ends)}, rows)
        elif rows.shape[1] == 1 and is_switch(rows[:, 0]):
            closures[eef] = switch_closure(rows[:, 0])
        else:
            closures[eef] = _closure_from_start(rows - rows[0], widest)
    return closures


def _closure_from_start(moves: Array, widest: float) -> Array:
    farthest = moves[np.linalg.norm(moves, axis=1).argmax()]
    if np.abs(farthest).max() <= _IDLE_SHARE * widest:
        return np.zeros(len(moves))
    return np.asarray(np.clip(moves @ farthest / (farthest @ farthest), 0, 1))
