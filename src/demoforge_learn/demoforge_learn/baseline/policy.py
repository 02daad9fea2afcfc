"""Acts by the baseline's checkpoint."""

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.features.observations import Observation
from demoforge_learn.baseline.features import features
from demoforge_learn.baseline.network import forward
from demoforge_learn.training.checkpoint import Checkpoint
from demoforge_learn.training.chunks import ChunkJoiner


class BaselinePolicy:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._interface, recipe = checkpoint.description.interface, checkpoint.description.recipe
        self._arrays, self._blocks = checkpoint.arrays, recipe.blocks
        self._chunks = ChunkJoiner(self._interface, recipe)
        try:
            self({k: np.ones(shape, np.float32) for k, shape in self._interface.shapes().items()})
        except (KeyError, ValueError, TypeError) as error:
            raise DemoforgeError(f"its arrays do not fit its description ({error}).") from None
        self.reset()

    def reset(self) -> None:
        self._chunks.reset()

    def __call__(self, observation: Observation) -> Array:
        """Predict the next few actions."""
        arrays, rows = self._arrays, {key: values[None] for key, values in observation.items()}
        inputs = (features(self._interface, rows) - arrays["input_mean"]) / arrays["input_scale"]
        outputs = forward(arrays, inputs, self._blocks) * arrays["output_scale"]
        return self._chunks.actions(outputs, rows)
