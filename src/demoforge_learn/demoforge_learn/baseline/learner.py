"""Fits the baseline's network to its examples."""

import numpy as np
import torch

from demoforge_learn.baseline.examples import StateExamples
from demoforge_learn.baseline.network import forward, initial_weights, layer_shapes
from demoforge_learn.training.checkpoint import Weights
from demoforge_learn.training.loop import AdamW
from demoforge_learn.training.outputs import input_scale, output_scale
from demoforge_learn.training.recipes import StateRecipe

_SCALE_ROWS = 20_000


class StateLearner:
    def __init__(
        self, recipe: StateRecipe, examples: StateExamples, device: torch.device, threads: int
    ) -> None:
        torch.set_num_threads(threads)
        self._recipe, self._examples, self._device = recipe, examples, device
        rng, inputs = np.random.default_rng(recipe.seed), examples.inputs
        targets = examples.targets(examples.draw_rows(rng, _SCALE_ROWS), recipe.chunk)
        self._scales = {
            "input_mean": inputs.mean(axis=0, dtype=float).astype(np.float32),
            "input_scale": input_scale(inputs),
            "output_scale": output_scale(targets),
        }
        shapes = layer_shapes(inputs.shape[1], targets.shape[1], recipe.width, recipe.blocks)
        self._weights = {
            name: torch.tensor(values, device=device, requires_grad=True)
            for name, values in initial_weights(shapes, rng).items()
        }
        self._optimiser = AdamW(self._weights, recipe.weight_decay)

    def step(self, number: int, learning_rate: float) -> float:
        recipe, examples, scales = self._recipe, self._examples, self._scales
        rows = examples.draw_rows(np.random.default_rng([recipe.seed, number]), recipe.batch)
        inputs = (examples.inputs[rows] - scales["input_mean"]) / scales["input_scale"]
        targets = examples.targets(rows, recipe.chunk) / scales["output_scale"]
        given, wanted = (torch.from_numpy(each).to(self._device) for each in (inputs, targets))
        error = torch.nn.functional.l1_loss(forward(self._weights, given, recipe.blocks), wanted)
        self._optimiser.zero_grad()
        error.backward()  # type: ignore[no-untyped-call]
        self._optimiser.param_groups[0]["lr"] = learning_rate
        self._optimiser.step()
        return error.item()

    def arrays(self) -> Weights:
        weights = {name: each.detach().cpu().numpy() for name, each in self._weights.items()}
        return weights | self._scales | self._optimiser.arrays()

    def restore(self, arrays: Weights, steps: int) -> None:
        self._scales = {name: arrays[name] for name in self._scales}
        for name, weight in self._weights.items():
            weight.detach().copy_(torch.from_numpy(arrays[name]))
        self._optimiser.restore(arrays, steps)

    def close(self) -> None:
        pass
