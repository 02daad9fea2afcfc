"""How far what a network found is from where things really are."""

import torch
from torch import Tensor

from demoforge_learn.vision.network import ImageNetwork, Percept
from demoforge_learn.vision.object_finder import waves

# Each error counts by its logarithm past these, so that what is hidden does not drown what is seen.
_PLACE, _POSITION_M, _YAW, _JOINT = 0.01, 0.002, 0.1, 0.01
_HEAT_CELLS = 0.4


def finding_errors(network: ImageNetwork, percept: Percept, truth: dict[str, Tensor]) -> Tensor:
    """Give the loss on the objects' places in the images, their poses and their joints."""
    keypoints, objects, places = percept.keypoints, percept.objects, truth["places"]
    assert objects
    cells = network.get_buffer("encoders.0.cells")
    in_sight = (places.abs().amax(dim=-1) < 1).float()
    spread = _HEAT_CELLS * 2 / len(cells) ** 0.5
    heat = ((2 * places @ cells.T - cells.square().sum(dim=1)) / (2 * spread**2)).softmax(dim=-1)
    misplaced = _robust(keypoints.places - places, _PLACE)
    in_images = in_sight * (misplaced - (heat * keypoints.log_chances).sum(dim=-1))

    yaws = waves(truth["yaws"]) * network.get_buffer("finder.has_harmonic")
    by_camera = _robust(objects.yaws_by_camera - yaws[:, None], _YAW).sum(dim=-1)
    turned = _robust(objects.yaws - yaws, _YAW).sum(dim=-1).mean()
    turned += (by_camera * in_sight[..., : yaws.shape[1]]).mean()
    moved = _robust(objects.positions - truth["positions"], _POSITION_M).mean()
    opened = _robust((objects.joints - truth["joints"])[..., None], _JOINT).sum(dim=1).mean()
    total: Tensor = in_images.mean() + moved + turned / 4 + opened / 2
    return total


def _robust(errors: Tensor, scale: float) -> Tensor:
    return torch.log1p(errors.norm(dim=-1) / scale)
