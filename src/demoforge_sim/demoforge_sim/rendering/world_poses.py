"""Poses a scene by recorded world poses, where there is no qpos."""

from dataclasses import dataclass
from typing import Any, Self

import mujoco
import numpy as np

from demoforge_core.geometry.pose_arrays import flatten_all, make_poses, unflatten_all
from demoforge_core.geometry.poses import Array, Pose, invert
from demoforge_sim.rendering.renderer import place

_POSE = 7


@dataclass(frozen=True)
class WorldPosePlacer:
    """Its states hold a flat pose for each body and each camera, and then each camera's fovy.

    A body that is not among them rides on its parent, as it does in `rest_qpos`.
    """

    bodies: tuple[int, ...]
    cameras: dict[str, Pose]
    """With its pose on its body. If that is changed in the model, the recorded pose changes too."""
    rest_qpos: Array

    @classmethod
    def of(cls, model: Any, bodies: list[int], cameras: list[int], rest_qpos: Array) -> Self:
        mounts = _poses(model.cam_pos, model.cam_quat)
        return cls(tuple(bodies), {model.camera(n).name: mounts[n] for n in cameras}, rest_qpos)

    def __call__(self, model: Any, data: Any, state: Array) -> None:
        count = len(self.bodies) + len(self.cameras)
        poses = unflatten_all(state[: count * _POSE].reshape(count, _POSE))
        self._place_bodies(model, data, dict(zip(self.bodies, poses, strict=False)))
        views = zip(poses[len(self.bodies) :], state[count * _POSE :], strict=True)
        for (name, mount), (pose, fovy_deg) in zip(self.cameras.items(), views, strict=True):
            camera, view = model.camera(name), data.camera(name)
            moved = pose @ invert(mount) @ _poses(camera.pos[None], camera.quat[None])[0]
            view.xpos, view.xmat, camera.fovy = moved[:3, 3], moved[:3, :3].ravel(), fovy_deg

    def _place_bodies(self, model: Any, data: Any, given: dict[int, Pose]) -> None:
        place(model, data, self.rest_qpos)
        rest = make_poses(data.xpos, data.xmat.reshape(-1, 3, 3))
        moves = np.tile(np.eye(4), (model.nbody, 1, 1))
        for body in range(1, model.nbody):
            parent = model.body_parentid[body]
            moves[body] = given[body] @ invert(rest[body]) if body in given else moves[parent]
        data.xquat = flatten_all(moves @ rest)[:, [6, 3, 4, 5]]
        for positions, rotations, their_moves in (
            (data.xpos, data.xmat, moves),
            (data.xipos, data.ximat, moves),
            (data.geom_xpos, data.geom_xmat, moves[model.geom_bodyid]),
            (data.site_xpos, data.site_xmat, moves[model.site_bodyid]),
        ):
            moved = their_moves @ make_poses(positions, rotations.reshape(-1, 3, 3))
            positions[:], rotations[:] = moved[:, :3, 3], moved[:, :3, :3].reshape(-1, 9)
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)


def _poses(positions: Array, wxyz: Array) -> Array:
    return unflatten_all(np.hstack([positions, wxyz[:, [1, 2, 3, 0]]]))
