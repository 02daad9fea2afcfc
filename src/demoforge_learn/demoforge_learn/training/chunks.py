"""Turns the chunks that a network predicts into actions that follow on from each other."""

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_data.features.observations import Observation
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.training.outputs import Floats, absolute, motion_columns, origins, relative
from demoforge_learn.training.recipes import TrainingRecipe

_BINOMIAL = np.array([1, 4, 6, 4, 1], np.float32) / 16
_BLEND_STEPS = 6
_GRIP_CHANGE = 0.15


class ChunkJoiner:
    """A network's errors differ from step to step and from chunk to chunk, and would shake an arm.

    So each chunk's motion is smoothed, and begins where the last one's was heading.
    """

    def __init__(self, interface: PolicyInterface, recipe: TrainingRecipe) -> None:
        self._interface, self._recipe = interface, recipe
        self._given: Floats | None = None

    def reset(self) -> None:
        self._given = None

    def actions(self, outputs: Floats, rows: Observation) -> Array:
        """Give the actions to take, from the network's outputs for one row of observations."""
        interface, origin = self._interface, origins(self._interface, rows)
        chunk = outputs.reshape(1, self._recipe.chunk, -1).copy()
        for motion in motion_columns(interface) if self._recipe.smooth else ():
            chunk[0, :, motion] = _smoothed(chunk[0, :, motion])
            if self._given is not None:
                before = relative(interface, self._given[None, -2:], origin)[0, :, motion]
                gap = 2 * before[-1] - before[0] - chunk[0, 0, motion]
                fading = np.maximum(1 - np.arange(1, len(chunk[0]) + 1) / _BLEND_STEPS, 0)
                chunk[0, :, motion] += np.outer(fading, gap)
        self._given = absolute(interface, chunk, origin)[0, : self._executed(chunk[0])]
        return self._given.astype(float)

    def _executed(self, chunk: Floats) -> int:
        """Count the actions to take. A chunk that opens or closes a gripper is taken whole.

        Fingers that squeeze an object do not move at first, so a policy that looked again would
        see no change, and begin to let go over and over.
        """
        executed, columns = self._recipe.executed, np.ones(chunk.shape[1], bool)
        for motion in motion_columns(self._interface):
            columns[motion] = False
        changes = np.ptp(chunk[:executed, columns], axis=0).max(initial=0) > _GRIP_CHANGE
        return len(chunk) if changes and self._recipe.smooth else executed


def _smoothed(path: Floats) -> Floats:
    padded = np.pad(path, [(2, 2), (0, 0)], "reflect", reflect_type="odd")
    return np.lib.stride_tricks.sliding_window_view(padded, len(_BINOMIAL), axis=0) @ _BINOMIAL
