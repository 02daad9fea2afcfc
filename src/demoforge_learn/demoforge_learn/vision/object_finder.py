"""Estimates where a task's objects are, from what each camera shows of them.

A network that must learn projective geometry from examples is slow to get within millimetres. So
each camera gives a ray to each object, the network adds guesses such as "it stands on the table",
and least squares weighs them all by how much the network trusts each.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from demoforge_learn.vision.drawn_scene import ray_terms
from demoforge_learn.vision.knowledge import SceneKnowledge
from demoforge_learn.vision.layers import Keypoints, ResidualMlp

HARMONICS = (1, 2, 4)
"""Of a yaw. A turn that leaves a bar or a cube as it was leaves the second or the third so too."""
_YAW, _SUMMARY = 2 * len(HARMONICS), 8
DESCRIPTION_SIZE = _YAW + _SUMMARY

_WIDTH, _BLOCKS = 128, 2
_GUESS_SCALE_M, _RAY_CORRECTION, _MOST_DRIFT = 0.1, 0.03, 0.25
_FIRST_GUESS_TRUST, _MOST_LOG_TRUST = -4.0, 7.0


class ObjectEstimates(NamedTuple):
    """Each field is by row first."""

    positions: Tensor
    """In the world."""
    yaws: Tensor
    """By object and harmonic, a cosine and a sine. One that symmetry hides is zero."""
    joints: Tensor
    """From 0 to 1 between their ends."""
    trust: Tensor
    """By object, the log weight of each camera's ray."""
    yaws_by_camera: Tensor


class ObjectFinder(nn.Module):
    mounts: Tensor
    ray_factors: Tensor
    has_harmonic: Tensor

    def __init__(self, scene: SceneKnowledge, arms: int, robot_size: int) -> None:
        super().__init__()
        self._frames = [camera.frame for camera in scene.cameras]
        cameras, objects = len(scene.cameras), len(scene.objects)
        constants = {
            "mounts": [camera.frame_T_camera for camera in scene.cameras],
            "ray_factors": [camera.rays for camera in scene.cameras],
            "has_harmonic": [[[h % o.symmetry == 0] for h in HARMONICS] for o in scene.objects],
        }
        for name, values in constants.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float), persistent=False)
        # A correction and two weights for each ray, a guess and its weights for each frame, and
        # how far to believe each camera's drift.
        self._sizes = [cameras * objects * 4, (1 + arms) * objects * 6, cameras * arms]
        self._sizes.append(len(scene.joints))
        inputs = robot_size + cameras * ((objects + arms) * (3 + _SUMMARY) + 2 * arms)
        self.judge = ResidualMlp(inputs, sum(self._sizes), _WIDTH, _BLOCKS)

    def forward(self, seen: Keypoints, robot: Tensor, world_T_tools: Tensor) -> ObjectEstimates:
        """Estimate from keypoints by row, camera and point: the objects, then the tools."""
        rows, cameras = seen.places.shape[:2]
        objects, tools = len(self.has_harmonic), world_T_tools[..., :3, 3]
        world = torch.eye(4, device=robot.device).expand(rows, 1, 4, 4)
        world_T_frames = torch.cat([world, world_T_tools], dim=1)
        world_T_cameras = world_T_frames[:, self._frames] @ self.mounts
        axes, eyes = world_T_cameras[..., :3, :3], world_T_cameras[..., None, :3, 3]
        rays = torch.stack(ray_terms(*seen.places.unbind(-1)), dim=-1) @ self.ray_factors

        # Where a camera shows a tool, against where it should, tells how that camera has moved.
        expected = (tools[:, None] - eyes) @ axes
        drift = expected[..., :2] / expected[..., 2:].clamp(min=0.01) - rays[:, :, objects:]
        sharpness = seen.log_chances.detach().amax(dim=-1) / 2
        clues = robot, seen.places, seen.descriptions[..., _YAW:], sharpness, (10 * drift).tanh()
        judged = self.judge(torch.cat([each.flatten(1) for each in clues], dim=1))
        of_rays, of_frames, belief, joints = judged.split(self._sizes, dim=1)
        of_rays = of_rays.view(rows, cameras, objects, 4)
        of_frames = of_frames.view(rows, -1, objects, 6)

        corrected = rays[:, :, :objects] + _RAY_CORRECTION * of_rays[..., :2]
        corrected += belief.view(rows, cameras, 1, -1) @ drift.clamp(-_MOST_DRIFT, _MOST_DRIFT)
        directions = functional.normalize(functional.pad(corrected, (0, 1), value=1), dim=-1)
        directions = directions @ axes.mT
        trust = _bounded(2 * of_rays[..., 2])
        across_rays = world[0, 0, :3, :3] - directions[..., :, None] * directions[..., None, :]
        frame_axes = world_T_frames[..., None, :3, :3]
        guess_trust = _bounded(2 * of_frames[..., None, 3:] + _FIRST_GUESS_TRUST).exp()
        guesses = _GUESS_SCALE_M * of_frames[..., :3] @ world_T_frames[..., :3, :3].mT
        positions = _least_squares(
            torch.cat(
                [eyes.expand(-1, -1, objects, -1), guesses + world_T_frames[..., None, :3, 3]], 1
            ),
            torch.cat(
                [
                    trust.exp()[..., None, None] * across_rays,
                    frame_axes * guess_trust @ frame_axes.mT,
                ],
                dim=1,
            ),
        )

        in_camera = seen.descriptions[:, :, :objects, :_YAW].view(rows, cameras, objects, -1, 2)
        by_camera = turned(in_camera, heading(world_T_cameras)[..., None]) * self.has_harmonic
        yaws = (by_camera * (2 * of_rays[..., 3, None, None]).softmax(dim=1)).sum(dim=1)
        return ObjectEstimates(positions, yaws, joints, trust.mT, by_camera)


def heading(poses: Tensor) -> Tensor:
    return torch.atan2(poses[..., 1, 0], poses[..., 0, 0])


def waves(angles: Tensor) -> Tensor:
    """Give the cosine and the sine of each harmonic of some angles."""
    multiples = angles[..., None] * angles.new_tensor(HARMONICS)
    return torch.stack([multiples.cos(), multiples.sin()], dim=-1)


def turned(yaws: Tensor, angles: Tensor) -> Tensor:
    """Add angles to yaws that are given as `waves`."""
    (a, b), (c, d) = yaws.unbind(-1), waves(angles).unbind(-1)
    return torch.stack([a * c - b * d, a * d + b * c], dim=-1)


def _bounded(log_trust: Tensor) -> Tensor:
    return _MOST_LOG_TRUST * (log_trust / _MOST_LOG_TRUST).tanh()


def _least_squares(points: Tensor, weights: Tensor) -> Tensor:
    """Find the point nearest to those along the second axis, each with its 3x3 weights."""
    total = weights.sum(dim=1)
    # Without this, a float cannot hold both a sharp ray and a vague guess.
    damping = 1e-5 * total.detach().amax(dim=(-2, -1), keepdim=True)
    near = points[:, -1].detach()
    pull = (weights @ (points - near[:, None])[..., None]).sum(dim=1)
    eye = torch.eye(3, device=points.device)
    offsets: Tensor = torch.linalg.solve_ex(total + damping * eye, pull).result
    return near + offsets[..., 0]
