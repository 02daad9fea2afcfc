"""A residual MLP, as plain arrays: it trains as PyTorch tensors, and runs on NumPy alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from demoforge_learn.training.checkpoint import Weights


def layer_shapes(inputs: int, outputs: int, width: int, blocks: int) -> dict[str, tuple[int, int]]:
    hidden = {f"{half}{n}": (width, width) for n in range(blocks) for half in ("inner", "outer")}
    return {"first": (inputs, width), **hidden, "last": (width, outputs)}


def initial_weights(shapes: Mapping[str, tuple[int, int]], rng: np.random.Generator) -> Weights:
    weights = {}
    for name, (inputs, outputs) in shapes.items():
        # Each block, and the whole, starts by doing next to nothing.
        gain = 0.1 if name.startswith(("outer", "last")) else 1.0
        weights[f"{name}.weight"] = rng.normal(0, gain / np.sqrt(inputs), (inputs, outputs))
        weights[f"{name}.bias"] = np.zeros(outputs)
    return {name: values.astype(np.float32) for name, values in weights.items()}


def forward(weights: Mapping[str, Any], inputs: Any, blocks: int) -> Any:
    def layer(name: str, values: Any) -> Any:
        return values @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    hidden = layer("first", inputs)
    for n in range(blocks):
        hidden = hidden + layer(f"outer{n}", layer(f"inner{n}", hidden).clip(min=0))
    return layer("last", hidden)
