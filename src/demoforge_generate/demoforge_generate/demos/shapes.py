"""The shapes of a scene's rigid bodies, and the gaps between them at any poses."""

from typing import Any

import mujoco
import numpy as np

from demoforge_core.geometry.pose_arrays import make_poses
from demoforge_core.geometry.poses import Array, Pose, invert, make_pose
from demoforge_core.task import TaskDescription
from demoforge_sim.physics.body_names import body_names, rigid_bodies

FAR_M = 0.05
"""No gap is measured beyond this."""

_CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])


class BodyShapes:
    """Measures each object, and each part that has a joint. Other parts belong to one of those."""

    def __init__(self, task: TaskDescription, model: Any) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        mujoco.mj_kinematics(model, self._data)
        bodies = {name: body for body, name in rigid_bodies(model, task).items()}
        owners = body_names(model, task)
        solid = (model.geom_contype | model.geom_conaffinity) != 0
        of_geom = np.array(owners)[model.geom_bodyid]
        self._geoms = {name: np.flatnonzero(solid & (of_geom == name)) for name in bodies}
        self._places = {name: self._in_body(bodies[name], g) for name, g in self._geoms.items()}
        self.boxes = {name: self._box(name) for name, geoms in self._geoms.items() if len(geoms)}
        """By body, the lowest and highest corner of a box around it, in its own frame."""
        self.parents = {
            name: owners[model.body_parentid[bodies[name]]]
            for name in self.boxes
            if name not in task.objects
        }
        """By jointed part, the body that it moves on."""
        self.loose = [n for n in self.boxes if n in task.objects and not task.is_fixed(n)]

    def corners(self, name: str, poses: Array) -> Array:
        """Give the eight corners of a body's box, at each of its poses."""
        low, high = self.boxes[name]
        points = (low + high) / 2 + _CORNERS * (high - low) / 2
        return np.asarray(points @ poses[..., :3, :3].swapaxes(-1, -2) + poses[..., None, :3, 3])

    def distances(self, name: str, poses: Array, points: Array) -> Array:
        """Measure from each point to the body's box, at the pose of the same row."""
        inside = np.einsum("nij,ni->nj", poses[:, :3, :3], points - poses[:, :3, 3])
        return np.asarray(np.linalg.norm(inside - inside.clip(*self.boxes[name]), axis=1))

    def gap(self, first: str, first_pose: Pose, second: str, second_pose: Pose) -> float:
        """Measure between the true shapes of two bodies, up to FAR_M."""
        ours, theirs = self._put(first, first_pose), self._put(second, second_pose)
        centres, radii = self._data.geom_xpos, self._model.geom_rbound
        least = np.linalg.norm(centres[ours, None] - centres[theirs], axis=2)
        least -= radii[ours, None] + radii[theirs]
        gap = FAR_M
        for row, column in zip(*np.unravel_index(least.argsort(None), least.shape), strict=True):
            if least[row, column] >= gap or gap <= 0:
                break
            pair = ours[row], theirs[column]
            gap = min(gap, mujoco.mj_geomDistance(self._model, self._data, *pair, gap, None))
        return max(gap, 0.0)

    def _put(self, name: str, pose: Pose) -> Any:
        geoms, poses = self._geoms[name], pose @ self._places[name]
        self._data.geom_xpos[geoms] = poses[:, :3, 3]
        self._data.geom_xmat[geoms] = poses[:, :3, :3].reshape(-1, 9)
        return geoms

    def _in_body(self, body: int, geoms: Any) -> Array:
        data = self._data
        world_T_body = make_pose(data.xpos[body], data.xmat[body].reshape(3, 3))
        poses = make_poses(data.geom_xpos[geoms], data.geom_xmat[geoms].reshape(-1, 3, 3))
        return np.asarray(invert(world_T_body) @ poses)

    def _box(self, name: str) -> Array:
        model, points = self._model, []
        for geom, place in zip(self._geoms[name], self._places[name], strict=True):
            centre, half = model.geom_aabb[geom].reshape(2, 3)
            local = centre + _CORNERS * half
            if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
                mesh = model.geom_dataid[geom]
                local = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            points.append(local @ place[:3, :3].T + place[:3, 3])
        return np.array([np.vstack(points).min(axis=0), np.vstack(points).max(axis=0)])
