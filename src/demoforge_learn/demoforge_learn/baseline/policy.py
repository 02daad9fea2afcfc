"""Acts by a checkpoint."""

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.features.observations import Observation
from demoforge_learn.baseline.checkpoint import Checkpoint
from demoforge_learn.baseline.features import features
from demoforge_learn.baseline.network import forward
from demoforge_learn.baseline.outputs import absolute, origins


class BaselinePolicy:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._description, self._arrays = checkpoint.description, checkpoint.arrays
        shapes = self._description.interface.shapes()
        try:
            self({key: np.ones(shape, np.float32) for key, shape in shapes.items()})
        except (KeyError, ValueError, TypeError) as error:
            raise DemoforgeError(f"its arrays do not fit its description ({error}).") from None

    def __call__(self, observation: Observation) -> Array:
        """Predict the next few actions."""
        interface, recipe, arrays = (
            self._description.interface,
            self._description.recipe,
            self._arrays,
        )
        rows = {key: values[None] for key, values in observation.items()}
        inputs = features(interface, rows)
        outputs = forward(
            arrays, (inputs - arrays["input_mean"]) / arrays["input_scale"], recipe.blocks
        )
        chunk = (outputs * arrays["output_scale"]).reshape(1, recipe.chunk, -1)
        return absolute(interface, chunk, origins(interface, rows))[0, : recipe.executed].astype(
            float
        )
