"""Trains a network, step by step. A resumed run ends with the weights of an unbroken one."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import numpy as np
import torch

from demoforge_core.errors import DemoforgeError
from demoforge_learn.training.checkpoint import (
    Checkpoint,
    CheckpointDescription,
    Weights,
    all_finite,
)
from demoforge_learn.training.recipes import TrainingRecipe

_SAVE_EVERY = 1000
_WARM_UP = 0.03
_MOMENTS = ("exp_avg", "exp_avg_sq")
_DIVERGED = "the loss is not finite. Lower learning_rate in a --recipe."


class Learner(Protocol):
    """A network with its examples and its optimiser."""

    def step(self, number: int, learning_rate: float) -> float:
        """Take that step, which may draw on nothing but its number and the seed. Give its loss."""

    def arrays(self) -> Weights:
        """Give all that is needed to act and to go on learning."""

    def restore(self, arrays: Weights, steps: int) -> None:
        """Take up what `arrays` gave after that many steps."""

    def close(self) -> None: ...


def choose_device(name: str) -> torch.device:
    """Find a device by PyTorch's name for it. `auto` is a GPU if there is one."""
    names = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if torch.backends.mps.is_available():
        names.append("mps")
    wanted = {"auto": (names[1:] or names)[0], "cuda": "cuda:0"}.get(name, name)
    if wanted not in names:
        raise DemoforgeError(
            f"--device {name}: PyTorch {torch.__version__} finds no such device here. "
            f"Devices: {', '.join(names)}."
        )
    return torch.device(wanted)


class AdamW(torch.optim.AdamW):
    """PyTorch's AdamW, with its state as arrays that are named after the weights."""

    def __init__(self, weights: Mapping[str, torch.Tensor], weight_decay: float) -> None:
        super().__init__(weights.values(), betas=(0.9, 0.99), weight_decay=weight_decay, fused=True)
        self._weights = weights
        self.restore({}, 0)

    def arrays(self) -> Weights:
        return {
            f"{name}.{key}": self.state[weight][key].cpu().numpy()
            for name, weight in self._weights.items()
            for key in _MOMENTS
        }

    def restore(self, arrays: Weights, steps: int) -> None:
        for name, weight in self._weights.items():
            moments = {key: torch.zeros_like(weight) for key in _MOMENTS}
            for key in _MOMENTS if steps else ():
                moments[key].copy_(torch.from_numpy(arrays[f"{name}.{key}"]))
            self.state[weight] = moments | {"step": weight.new_tensor(steps)}


def fits(earlier: Checkpoint, learner: Learner) -> bool:
    """Say whether a checkpoint has the arrays that a learner needs to go on from it."""
    needed = {name: (values.shape, values.dtype) for name, values in learner.arrays().items()}
    stored = {name: (values.shape, values.dtype) for name, values in earlier.arrays.items()}
    return needed.items() <= stored.items()


def train(
    learner: Learner,
    description: CheckpointDescription,
    first_step: int,
    out: Path,
    progress: Callable[[int, float], object],
) -> float:
    """Train to the recipe's last step, saving now and then and on Ctrl-C.

    Returns:
        The mean loss of the last steps.
    """
    recipe, done, loss = description.recipe, first_step, math.nan

    def advance() -> float:
        nonlocal done
        error = learner.step(done, learning_rate(recipe, done))
        done += 1
        return error

    def save() -> None:
        if not all_finite(arrays := learner.arrays()):
            raise DemoforgeError(_DIVERGED)
        Checkpoint(description, arrays | {"step": np.array(done)}).save(out)

    try:
        # Ctrl-C reaches only the main thread, so a step on another is never left half taken.
        with ThreadPoolExecutor(1) as stepper:
            while done < recipe.steps:
                error = stepper.submit(advance).result()
                loss = error if math.isnan(loss) else 0.99 * loss + 0.01 * error
                if not math.isfinite(loss):
                    raise DemoforgeError(_DIVERGED)
                progress(done, loss)
                if done % _SAVE_EVERY == 0:
                    save()
    except KeyboardInterrupt:
        save()
        raise
    save()
    return loss


def learning_rate(recipe: TrainingRecipe, step: int) -> float:
    share = (step + 0.5) / recipe.steps
    return recipe.learning_rate * min(share / _WARM_UP, (1 - share) / (1 - _WARM_UP))
