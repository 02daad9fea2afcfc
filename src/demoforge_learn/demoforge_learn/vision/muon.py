"""Muon, an optimiser for weight matrices: momentum, with all its singular values made alike.

Small convolutional networks need about half the steps with it that they need with Adam. PyTorch's
own takes no convolutions and works in bfloat16, which most CPUs are slow at.
"""

from collections.abc import Mapping

import torch
from torch import Tensor

from demoforge_learn.training.checkpoint import Weights

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_LIKE_ADAM = 0.3
"""The size of an update, against the learning rate."""


class Muon:
    def __init__(self, weights: Mapping[str, Tensor], weight_decay: float) -> None:
        self._weights, self._weight_decay = weights, weight_decay
        self._momenta = {name: torch.zeros_like(weight) for name, weight in weights.items()}

    @torch.no_grad()
    def step(self, name: str, gradient: Tensor, learning_rate: float) -> None:
        """Update one weight. Threads may update different ones at once."""
        weight, momentum = self._weights[name], self._momenta[name]
        momentum.lerp_(gradient, 1 - _MOMENTUM)
        matrix = gradient.lerp(momentum, _MOMENTUM).flatten(1)
        size = learning_rate * _LIKE_ADAM * max(matrix.shape) ** 0.5
        weight.mul_(1 - learning_rate * self._weight_decay)
        weight.sub_(_orthogonalised(matrix).view(weight.shape), alpha=size)

    def arrays(self) -> Weights:
        return {f"{name}.momentum": each.cpu().numpy() for name, each in self._momenta.items()}

    def restore(self, arrays: Weights) -> None:
        for name, momentum in self._momenta.items():
            momentum.copy_(torch.from_numpy(arrays[f"{name}.momentum"]))


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T.contiguous()
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
