"""Fits the network to the examples. A resumed run ends with the weights of an unbroken one."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import torch

from demoforge_core.errors import DemoforgeError
from demoforge_learn.baseline.checkpoint import (
    Checkpoint,
    CheckpointDescription,
    TrainingRecipe,
    all_finite,
)
from demoforge_learn.baseline.examples import Examples
from demoforge_learn.baseline.network import Weights, forward, initial_weights, layer_shapes

_SAVE_EVERY = 1000
_WARM_UP = 0.03
_MOMENTS = ("exp_avg", "exp_avg_sq")
# Floors, so that a column which hardly varies in the data is not blown up into a loud one.
_MIN_INPUT_SCALE = 0.05
_MIN_OUTPUT_SCALE = 0.003
_SCALE_ROWS = 20_000
_DIVERGED = "the loss is not finite. Lower learning_rate in a --recipe."


def begin(description: CheckpointDescription, examples: Examples) -> Checkpoint:
    recipe, inputs = description.recipe, examples.inputs
    rng = np.random.default_rng(recipe.seed)
    targets = examples.targets(rng.integers(len(inputs), size=_SCALE_ROWS), recipe.chunk)
    shapes = layer_shapes(inputs.shape[1], targets.shape[1], recipe.width, recipe.blocks)
    scales = {
        "input_mean": inputs.mean(axis=0, dtype=float).astype(np.float32),
        "input_scale": np.maximum(inputs.std(axis=0), _MIN_INPUT_SCALE),
        "output_scale": np.maximum(targets.std(axis=0), _MIN_OUTPUT_SCALE),
    }
    return Checkpoint(description, initial_weights(shapes, rng) | scales | {"step": np.array(0)})


def can_resume(earlier: Checkpoint, examples: Examples) -> bool:
    """Say whether a checkpoint has every array that its recipe and the optimiser need."""
    needed = {name: v.shape for name, v in begin(earlier.description, examples).arrays.items()}
    for name in _learnt(needed) if earlier.step else ():
        needed |= {f"{name}.{key}": needed[name] for key in _MOMENTS}
    floats = all(v.dtype == np.float32 for name, v in earlier.arrays.items() if name != "step")
    return floats and needed == {name: v.shape for name, v in earlier.arrays.items()}


def _learnt(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.endswith((".weight", ".bias"))]


def train(
    start: Checkpoint,
    examples: Examples,
    out: Path,
    progress: Callable[[int, float], object],
    threads: int = 1,
) -> float:
    """Train from `start`, saving now and then and on Ctrl-C. Return the last steps' mean loss."""
    torch.set_num_threads(threads)
    recipe, arrays = start.description.recipe, start.arrays
    names = _learnt(arrays)
    weights = {name: torch.tensor(arrays[name], requires_grad=True) for name in names}
    optimiser = torch.optim.AdamW(
        weights.values(), betas=(0.9, 0.99), weight_decay=recipe.weight_decay, fused=True
    )
    for name in names if start.step else ():
        moments = {key: torch.tensor(arrays[f"{name}.{key}"]) for key in _MOMENTS}
        optimiser.state[weights[name]] = moments | {"step": torch.tensor(float(start.step))}

    def save() -> None:
        now: Weights = {name: tensor.detach().numpy() for name, tensor in weights.items()}
        step = 0
        for name in names if optimiser.state else ():
            state = optimiser.state[weights[name]]
            now |= {f"{name}.{key}": state[key].numpy() for key in _MOMENTS}
            step = int(state["step"])
        if not all_finite(now):
            raise DemoforgeError(_DIVERGED)
        Checkpoint(start.description, arrays | now | {"step": np.array(step)}).save(out)

    loss = math.nan
    try:
        for step in range(start.step, recipe.steps):
            rng = np.random.default_rng([recipe.seed, step])
            rows = rng.integers(len(examples.inputs), size=recipe.batch)
            inputs = (examples.inputs[rows] - arrays["input_mean"]) / arrays["input_scale"]
            targets = examples.targets(rows, recipe.chunk) / arrays["output_scale"]
            predicted = forward(weights, torch.from_numpy(inputs), recipe.blocks)
            error = torch.nn.functional.l1_loss(predicted, torch.from_numpy(targets))
            optimiser.zero_grad()
            error.backward()  # type: ignore[no-untyped-call]
            optimiser.param_groups[0]["lr"] = _learning_rate(recipe, step)
            optimiser.step()
            loss = error.item() if math.isnan(loss) else 0.99 * loss + 0.01 * error.item()
            if not math.isfinite(loss):
                raise DemoforgeError(_DIVERGED)
            progress(step + 1, loss)
            if (step + 1) % _SAVE_EVERY == 0:
                save()
    except KeyboardInterrupt:
        save()
        raise
    save()
    return loss


def _learning_rate(recipe: TrainingRecipe, step: int) -> float:
    share = (step + 0.5) / recipe.steps
    return recipe.learning_rate * min(share / _WARM_UP, (1 - share) / (1 - _WARM_UP))
