"""The parts that an image policy's network is made of."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

CELL_PX = 8


class Keypoints(NamedTuple):
    """What one camera shows of some points. Each field is by row and point."""

    log_chances: Tensor
    """That the point is in each cell of the image."""
    places: Tensor
    """From -1 to 1, across and down."""
    descriptions: Tensor


class KeypointEncoder(nn.Module):
    """Finds a fixed number of points in an image, and describes what is round each."""

    cells: Tensor

    def __init__(self, size: tuple[int, int], channels: int, points: int, outputs: int) -> None:
        super().__init__()
        wide = channels * 4 // 3
        self.stem = nn.Conv2d(3, channels // 2, 4, 4)
        self.down = nn.Conv2d(channels // 2, channels, 3, 2, 1)
        self.coarse = nn.Conv2d(channels, wide, 3, 2, 1)
        self.context = nn.Conv2d(wide, channels, 3, 1, 1)
        self.fine = nn.Conv2d(channels, channels, 3, 1, 1)
        for layer in (self.stem, self.down, self.coarse, self.context, self.fine):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        self.queries = nn.Parameter(torch.zeros(points, channels))
        self.hidden = PointwiseLinear(points, channels + 2, 2 * channels)
        self.last = PointwiseLinear(points, 2 * channels, 2 + outputs, gain=0.1)
        across, down = (
            torch.arange(0.5, side // CELL_PX) * 2 * CELL_PX / side - 1 for side in size
        )
        self.register_buffer("cells", torch.cartesian_prod(down, across).flip(1), persistent=False)
        self._cell_span = 2 * CELL_PX / max(size)

    def forward(self, images: Tensor) -> Keypoints:
        """Look at uint8 images, which have their channels last."""
        pixels = images.permute(0, 3, 1, 2).float().sub_(128).mul_(1 / 64)
        local = self.down(self.stem(pixels).relu_()).relu_()
        context = self.context(self.coarse(local).relu_())
        around = local + functional.interpolate(context, scale_factor=2)
        features = (local + self.fine(around.relu_())).flatten(2)
        log_chances = (self.queries @ features).log_softmax(dim=2)
        chances = log_chances.exp()
        centres = chances @ self.cells
        pooled = torch.cat([chances @ features.mT, centres], dim=2)
        outputs = self.last(self.hidden(pooled).relu_())
        return Keypoints(
            log_chances, centres + outputs[..., :2] * self._cell_span, outputs[..., 2:]
        )


class PointwiseLinear(nn.Module):
    """A linear layer with weights of its own for each point."""

    def __init__(self, points: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(points, inputs, outputs) * gain / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(points, 1, outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs.transpose(0, 1), self.weight).transpose(0, 1)


class ResidualMlp(nn.Module):
    """Each block, and the whole, starts by doing next to nothing."""

    def __init__(self, inputs: int, outputs: int, width: int, blocks: int) -> None:
        super().__init__()
        self.first = _linear(inputs, width, 1.0)
        self.inner = nn.ModuleList(_linear(width, width, 1.0) for _ in range(blocks))
        self.outer = nn.ModuleList(_linear(width, width, 0.1) for _ in range(blocks))
        self.last = _linear(width, outputs, 0.1)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = self.first(inputs)
        for inner, outer in zip(self.inner, self.outer, strict=True):
            hidden = hidden + outer(inner(hidden).relu_())
        outputs: Tensor = self.last(hidden)
        return outputs


def _linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=gain / inputs**0.5)
    nn.init.zeros_(layer.bias)
    return layer
