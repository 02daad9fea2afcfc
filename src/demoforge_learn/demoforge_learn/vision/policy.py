"""Acts by an image policy's checkpoint."""

import numpy as np
import torch

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.features.keys import STATE, image_key
from demoforge_data.features.observations import Observation
from demoforge_learn.training.checkpoint import Checkpoint
from demoforge_learn.training.chunks import ChunkJoiner
from demoforge_learn.training.recipes import ImageRecipe
from demoforge_learn.vision.examples import tool_poses
from demoforge_learn.vision.network import ImageNetwork


class ImagePolicy:
    def __init__(self, checkpoint: Checkpoint) -> None:
        described = checkpoint.description
        if not (isinstance(described.recipe, ImageRecipe) and described.knowledge):
            raise DemoforgeError("its description lacks `knowledge`.")
        self._interface, self._knowledge = described.interface, described.knowledge
        if {view.size for view in self._interface.views.values()} != {described.recipe.size}:
            raise DemoforgeError(f"its cameras are not of its recipe's {described.recipe.size}.")
        self._chunks = ChunkJoiner(self._interface, described.recipe)
        self.instruction = self._knowledge.instructions[0]
        # One row is too little to share out, and other workers or nodes need the other cores.
        torch.set_num_threads(1)
        try:
            self._network = ImageNetwork(described.recipe, self._interface, self._knowledge)
            for name, tensor in self._network.state_dict().items():
                tensor.copy_(torch.from_numpy(checkpoint.arrays[name]).view(tensor.shape))
            shapes = self._interface.shapes()
            blank = {key: np.ones(shape, np.float32) for key, shape in shapes.items()}
            self(blank)
        except (KeyError, IndexError, ValueError, TypeError, RuntimeError) as error:
            raise DemoforgeError(f"its arrays do not fit its description ({error}).") from None
        self.reset()

    def reset(self) -> None:
        self._chunks.reset()

    @torch.inference_mode()
    def __call__(self, observation: Observation) -> Array:
        """Predict the next few actions."""
        interface, network = self._interface, self._network
        rows = {key: values[None] for key, values in observation.items()}
        images = np.stack([rows[image_key(name)] for name in interface.views])
        percept = network.perceive(
            torch.from_numpy(images),
            torch.tensor(rows[STATE]),
            torch.tensor(tool_poses(rows), dtype=torch.float),
            torch.tensor([self._knowledge.instruction_number(self.instruction)]),
        )
        outputs = network.head(percept.features) * network.output_scale
        return self._chunks.actions(outputs.numpy(), rows)
