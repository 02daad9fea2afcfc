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
_STILL = 0.003
"""In metres, or radians."""


class ChunkJoiner:
    """A network's errors differ from step to step and from chunk to chunk, and would shake an arm.

    So each chunk's motion is smoothed, and begins where the last one's was heading. A gripper
    turns back only by a clear amount.
    """

    def __init__(self, interface: PolicyInterface, recipe: TrainingRecipe) -> None:
        self._interface, self._recipe = interface, recipe
        self._is_motion = np.zeros(len(interface.definition.action_names()), bool)
        for motion in motion_columns(interface):
            self._is_motion[motion] = True
        self.reset()

    def reset(self) -> None:
        self._given: Floats | None = None
        self._grip_direction = np.zeros((~self._is_motion).sum())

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
        actions = absolute(interface, chunk, origin)[0, : self._executed(chunk[0])]
        if self._recipe.smooth:
            self._steady_grips(actions)
        self._given = actions
        return actions.astype(float)

    def _steady_grips(self, actions: Floats) -> None:
        is_grip = ~self._is_motion
        last = (actions[0] if self._given is None else self._given[-1])[is_grip]
        for action in actions:
            change = action[is_grip] - last
            counts = (change * self._grip_direction > 0) | (abs(change) > _GRIP_CHANGE)
            self._grip_direction[counts] = np.sign(change[counts])
            action[is_grip] = last = np.where(counts, action[is_grip], last)

    def _executed(self, chunk: Floats) -> int:
        """Count the actions to take. A chunk that pauses, or works a gripper, is taken whole.

        Fingers that squeeze an object do not move at first. In either case a policy that looked
        again would see no change, and would begin the same chunk over and over.
        """
        executed, is_motion = self._recipe.executed, self._is_motion
        changes = np.ptp(chunk[:executed], axis=0)
        pauses, grips = (
            changes[is_motion].max() < _STILL,
            (changes[~is_motion] > _GRIP_CHANGE).any(),
        )
        return len(chunk) if self._recipe.smooth and (pauses or grips) else executed


def _smoothed(path: Floats) -> Floats:
    padded = np.pad(path, [(2, 2), (0, 0)], "reflect", reflect_type="odd")
    windows = np.lib.stride_tricks.sliding_window_view(padded, len(_BINOMIAL), axis=0)
    return np.asarray(windows @ _BINOMIAL, np.float32)
