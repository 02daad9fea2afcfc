"""An image policy's network: cameras, then what it makes of the scene, then a chunk of actions."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.training.outputs import TOOL_POSE, motion_columns
from demoforge_learn.training.recipes import ImageRecipe
from demoforge_learn.vision.knowledge import TaskKnowledge
from demoforge_learn.vision.layers import KeypointEncoder, Keypoints, ResidualMlp
from demoforge_learn.vision.object_finder import (
    DESCRIPTION_SIZE,
    ObjectEstimates,
    ObjectFinder,
    heading,
    turned,
    waves,
)

_FREE_POINTS, _FREE_DESCRIPTION = 16, 4
# A grasp turns on millimetres, which a plain distance of up to half a metre would drown.
_FAR_M, _NEAR_M, _TOUCHING_M = 0.15, 0.03, 0.006
_NEAR_AN_END = 0.08


class Percept(NamedTuple):
    features: Tensor
    """All that `head` is given."""
    keypoints: Keypoints
    objects: ObjectEstimates | None


class ImageNetwork(nn.Module):
    """With knowledge of a scene it finds the objects. Without, it chooses its own keypoints."""

    state_mean: Tensor
    state_scale: Tensor
    output_scale: Tensor
    roles: Tensor

    def __init__(
        self, recipe: ImageRecipe, interface: PolicyInterface, knowledge: TaskKnowledge
    ) -> None:
        super().__init__()
        definition, scene = interface.definition, knowledge.scene
        columns, arms = len(definition.state_names()), len(definition.arms) if scene else 0
        outputs = recipe.chunk * len(definition.action_names())
        for name, size in (
            ("state_mean", columns),
            ("state_scale", columns),
            ("output_scale", outputs),
        ):
            self.register_buffer(name, torch.ones(size))
        self._instructions, self._columns = len(knowledge.instructions), list(range(columns))
        if scene and definition.action == TOOL_POSE:
            # The tools' poses in the world say the same as the rest, with no quaternion's sign.
            moving = [n for each in motion_columns(interface) for n in self._columns[each]]
            self._columns = [n for n in self._columns if n not in moving]
        points, described = _FREE_POINTS, _FREE_DESCRIPTION
        self.finder = None
        if scene:
            points, described = len(scene.objects) + arms, DESCRIPTION_SIZE
            robot = self._robot(torch.zeros(1, columns), torch.zeros(1, arms, 4, 4))
            self.finder = ObjectFinder(scene, arms, robot.shape[1])
            self.register_buffer("roles", torch.tensor(scene.roles), persistent=False)
        self.encoders = nn.ModuleList(
            KeypointEncoder(recipe.size, recipe.channels, points, described)
            for _ in interface.views
        )
        blank = self.perceive(
            torch.zeros(len(interface.views), 1, *recipe.size[::-1], 3, dtype=torch.uint8),
            torch.zeros(1, columns),
            torch.eye(4).expand(1, arms, 4, 4),
            torch.zeros(1, dtype=torch.long),
        )
        self.head = ResidualMlp(blank.features.shape[1], outputs, recipe.width, recipe.blocks)
        self.encoders.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def perceive(
        self, images: Tensor, state: Tensor, world_T_tools: Tensor, instruction: Tensor
    ) -> Percept:
        """Look through the cameras. Images are by camera and row, and the rest by row."""
        each = [encoder(own) for encoder, own in zip(self.encoders, images, strict=True)]
        keypoints = Keypoints(*(torch.stack(field, dim=1) for field in zip(*each, strict=True)))
        robot = self._robot(state, world_T_tools)
        parts, objects = [robot, functional.one_hot(instruction, self._instructions)], None
        if self.finder:
            objects = self.finder(keypoints, robot, world_T_tools)
            parts += _seen_from_tools(objects, self.roles[instruction], world_T_tools)
        else:
            parts += [2 * keypoints.places, keypoints.descriptions]
        return Percept(torch.cat([part.flatten(1) for part in parts], dim=1), keypoints, objects)

    def _robot(self, state: Tensor, world_T_tools: Tensor) -> Tensor:
        scaled = ((state - self.state_mean) / self.state_scale)[:, self._columns]
        positions, tilts = world_T_tools[..., :3, 3] / _FAR_M, 4 * world_T_tools[..., 2, :2]
        parts = scaled, positions, tilts, world_T_tools[..., :3, 2], waves(heading(world_T_tools))
        return torch.cat([part.flatten(1) for part in parts], dim=1)


def _seen_from_tools(
    objects: ObjectEstimates, roles: Tensor, world_T_tools: Tensor
) -> list[Tensor]:
    """Describe the objects that matter as each tool sees them, and the way from each to each."""
    rows = torch.arange(len(roles), device=roles.device)[:, None]
    positions, yaws = objects.positions[rows, roles], objects.yaws[rows, roles]
    in_tools = (positions[:, None] - world_T_tools[..., None, :3, 3]) @ world_T_tools[..., :3, :3]
    first, second = torch.triu_indices(roles.shape[1], roles.shape[1], 1, device=roles.device)
    moves = torch.cat([in_tools, in_tools[:, :, second] - in_tools[:, :, first]], dim=2)
    return [
        moves / _FAR_M,
        (moves / _NEAR_M).tanh(),
        (moves / _TOUCHING_M).tanh(),
        (moves[..., :2].norm(dim=-1) / _NEAR_M).tanh(),
        positions[..., 2] / _NEAR_M / 2,
        turned(yaws[:, None], -heading(world_T_tools)[..., None]),
        4 * objects.joints - 2,
        (torch.cat([objects.joints, 1 - objects.joints], dim=1) / _NEAR_AN_END).tanh(),
        objects.trust[rows, roles].detach() / 4,
    ]
