"""Fits an image policy's network to its examples, on every core.

Looking costs a hundred times what acting does. So where true poses teach the network to look, what
it found in the latest frames is remembered, and its head learns from that many times over.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import l1_loss

from demoforge_learn.training.checkpoint import Weights
from demoforge_learn.training.loop import AdamW
from demoforge_learn.training.outputs import input_scale, output_scale
from demoforge_learn.training.recipes import ImageRecipe
from demoforge_learn.vision.batches import BatchMaker
from demoforge_learn.vision.examples import ImageExamples
from demoforge_learn.vision.losses import finding_errors
from demoforge_learn.vision.muon import Muon
from demoforge_learn.vision.network import ImageNetwork

_PIECE_ROWS = 16
"""A step is made of pieces, each on one thread and with one look."""
_REMEMBERED_ROWS, _REHEARSALS = 40_000, 8
"""Each row that is seen gives the head that many more from memory."""
_SCALE_ROWS = 5000
_MOST_GRADIENT = 5.0


@dataclass(frozen=True)
class _PieceResult:
    loss: float
    gradients: tuple[Tensor, ...]
    memories: Tensor
    """For each row, what the head was given and then what it should say."""


class ImageLearner:
    def __init__(
        self, recipe: ImageRecipe, examples: ImageExamples, device: torch.device, threads: int
    ) -> None:
        self._recipe, self._device, knowledge = recipe, device, examples.knowledge()
        self._batches = BatchMaker(examples, recipe, knowledge.scene)
        self._pieces = [len(rows) for rows in _split(recipe.batch)]
        workers = min(threads, len(self._pieces))
        torch.set_num_threads(threads // workers)
        self._pool = ThreadPoolExecutor(workers)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(recipe.seed)
            self._network = network = ImageNetwork(recipe, examples.interface, knowledge)
        states, chunks = self._batches.sample_vectors(
            np.random.default_rng(recipe.seed), _SCALE_ROWS
        )
        network.state_mean.copy_(torch.from_numpy(states.mean(axis=0)))
        network.state_scale.copy_(torch.from_numpy(input_scale(states)))
        network.output_scale.copy_(torch.from_numpy(output_scale(chunks)))
        self._weights = dict(network.to(device).named_parameters())
        if device.type == "cuda":
            # PyTorch loads CUDA's solvers on first use, and fails if two threads ask at once.
            torch.linalg.inv(torch.eye(3, device=device))
        self._filters = {name: each for name, each in self._weights.items() if each.ndim == 4}
        others = {name: each for name, each in self._weights.items() if each.ndim < 4}
        self._muon = Muon(self._filters, recipe.weight_decay)
        self._adam = AdamW(others, recipe.weight_decay)
        self._sizes = [network.head.first.in_features, network.head.last.out_features]
        rows = _REMEMBERED_ROWS if knowledge.scene else 0
        self._memory = torch.zeros(rows, sum(self._sizes), device=device)
        self._remembered = 0
        """The rows that have ever gone into it."""

    def step(self, number: int, learning_rate: float) -> float:
        results = list(self._pool.map(partial(self._piece, number), range(len(self._pieces))))
        totals = results[0].gradients
        for result in results[1:]:
            torch._foreach_add_(totals, result.gradients)
        for weight, total in zip(self._weights.values(), totals, strict=True):
            weight.grad = total
        torch.nn.utils.clip_grad_norm_(self._weights.values(), _MOST_GRADIENT, foreach=True)
        self._adam.param_groups[0]["lr"] = learning_rate
        adam = self._pool.submit(self._adam.step)
        list(self._pool.map(partial(self._update_filter, learning_rate), self._filters))
        adam.result()
        if len(self._memory):
            memories = torch.cat([each.memories for each in results])
            rows = self._remembered + torch.arange(len(memories))
            self._memory[rows % len(self._memory)] = memories
            self._remembered += len(memories)
        return sum(result.loss for result in results)

    def arrays(self) -> Weights:
        tensors = self._network.state_dict() | {"memory": self._memory}
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        arrays["remembered"] = np.array(self._remembered)
        return arrays | self._muon.arrays() | self._adam.arrays()

    def restore(self, arrays: Weights, steps: int) -> None:
        for name, tensor in (self._network.state_dict() | {"memory": self._memory}).items():
            tensor.copy_(torch.from_numpy(arrays[name]))
        self._remembered = int(arrays["remembered"]) if steps else 0
        self._muon.restore(arrays)
        self._adam.restore(arrays, steps)

    def close(self) -> None:
        self._pool.shutdown()

    def _update_filter(self, learning_rate: float, name: str) -> None:
        gradient = self._filters[name].grad
        assert gradient is not None
        self._muon.step(name, gradient, learning_rate)

    def _piece(self, step: int, piece: int) -> _PieceResult:
        network, count = self._network, self._pieces[piece]
        rng = np.random.default_rng([self._recipe.seed, step, piece])
        batch = self._batches.make(rng, count)
        observed: tuple[np.ndarray, ...] = (
            batch.images,
            batch.state,
            batch.world_T_tools,
            batch.instruction,
        )
        percept = network.perceive(*map(self._tensor, observed))
        features, wanted = percept.features, self._tensor(batch.actions) / network.output_scale
        memories = torch.cat([features.detach(), wanted], dim=1)[batch.shuffled :]
        loss = features.new_zeros(())
        if batch.truth:
            truth = {name: self._tensor(values) for name, values in batch.truth.items()}
            loss = finding_errors(network, percept, truth)
        else:
            loss = l1_loss(network.head(features), wanted)
        if remembered := min(self._remembered, len(self._memory)):
            rows = self._tensor(rng.integers(remembered, size=_REHEARSALS * count))
            features, wanted = torch.split(self._memory[rows], self._sizes, dim=1)
            loss = loss + l1_loss(network.head(features), wanted)
        loss = loss * (count / self._recipe.batch)
        weights = list(self._weights.values())
        gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
        return _PieceResult(loss.item(), gradients, memories)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._device)


def _split(batch: int) -> list[np.ndarray]:
    return np.array_split(np.arange(batch), max(batch // _PIECE_ROWS, 1))
