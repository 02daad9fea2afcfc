"""Acts by a checkpoint."""

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.features.keys import STATE
from demoforge_data.features.observations import Observation
from demoforge_learn.baseline.checkpoint import Checkpoint
from demoforge_learn.baseline.examples import origin
from demoforge_learn.baseline.features import features
from demoforge_learn.baseline.network import forward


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
        inputs = features(interface, {key: values[None] for key, values in observation.items()})
        outputs = forward(
            arrays, (inputs - arrays["input_mean"]) / arrays["input_scale"], recipe.blocks
        )
        chunk = (outputs * arrays["output_scale"]).reshape(recipe.chunk, -1)
        return np.asarray(chunk[: recipe.executed] + origin(interface, observation[STATE]), float)
