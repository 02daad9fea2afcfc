"""Draws only the geoms in view, each with no more triangles than its distance calls for."""

import math
from bisect import bisect
from functools import partial
from itertools import accumulate, takewhile
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray
from OpenGL import GL

from demoforge_core.geometry.poses import Array
from demoforge_data.video.h264 import Size
from demoforge_sim.rendering.decimation import Faces, decimate, face_normals

_TOLERANCES = (5e-5, 1e-4, 2e-4, 4e-4, 8e-4)
_MARGIN = 2 * _TOLERANCES[-1]
_MAX_ERROR_RAD, _MAX_ERROR_PX = 7.5e-4, 0.6
_FEW_FACES, _LIGHT_FACES = 200, 2500
_CREASE_COSINE = 0.8


class LevelOfDetail:
    """Chooses a coarser mesh for each distant geom. A textured mesh is always drawn whole."""

    def __init__(self, model: Any, context: Any, drawn: NDArray[np.bool_]) -> None:
        self._model = model
        meshes = np.flatnonzero(drawn & (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH))
        mesh = model.geom_dataid[meshes]
        textured = (model.mat_texid[:, mujoco.mjtTextureRole.mjTEXROLE_RGB] >= 0).nonzero()[0]
        mapped = np.isin(model.geom_matid[meshes], textured) & (model.mesh_texcoordadr[mesh] >= 0)
        self._geoms = meshes[~mapped & (model.mesh_facenum[mesh] > _FEW_FACES)]
        made = {
            mesh: _Levels(model, mesh, context)
            for mesh in set(model.geom_dataid[self._geoms].tolist())
        }
        self._levels = [made[mesh] for mesh in model.geom_dataid[self._geoms].tolist()]

    def look(self, data: Any, camera: int, size: Size) -> tuple[NDArray[np.bool_], dict[int, int]]:
        """Find which geoms may be in view, and the `dataid` to draw some of them with."""
        model, axes = self._model, data.cam_xmat[camera].reshape(3, 3)
        up = math.tan(math.radians(model.cam_fovy[camera]) / 2)
        side = up * size.width / size.height
        # Into the view, from its four sides and from behind it.
        walls = (
            np.array([(1, 0, -side), (-1, 0, -side), (0, 1, -up), (0, -1, -up), (0, 0, -1)])
            @ axes.T
        )
        local = walls @ data.geom_xmat.reshape(-1, 3, 3)
        origins = (data.geom_xpos - data.cam_xpos[camera]) @ walls.T
        centres = origins + np.einsum("gwi,gi->gw", local, model.geom_aabb[:, :3])
        reach = np.einsum("gwi,gi->gw", abs(local), model.geom_aabb[:, 3:])
        seen = (centres + reach > 0).all(axis=1) | (model.geom_rbound == 0)
        at_an_edge = (centres < reach).any(axis=1)
        error = min(_MAX_ERROR_RAD, _MAX_ERROR_PX * 2 * up / size.height)
        coarser = {}
        for geom, levels in zip(self._geoms.tolist(), self._levels, strict=True):
            if not seen[geom]:
                continue
            nearest = centres[geom, -1] - reach[geom, -1]
            # The box of a gripper's body reaches into the view of a camera that sits on it.
            if at_an_edge[geom]:
                inside = local[geom] @ levels.outline + origins[geom, :, None]
                seen[geom] = inside.max(axis=1).min() > -_MARGIN * (1 + side + up)
                nearest = inside[-1].min()
            # A finger is mostly outline, and cheap. So is what is left of a part half out of view.
            level = bisect(_TOLERANCES, error * nearest)
            if levels.is_light:
                level -= 2
            elif at_an_edge[geom] and level > 2:
                level -= 1
            if level > 0:
                coarser[geom] = levels.number(level)
        return seen, coarser


class _Levels:
    def __init__(self, model: Any, mesh: int, context: Any) -> None:
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]].astype(
            float
        )
        whole = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
        coarser = accumulate(_TOLERANCES, partial(decimate, vertices), initial=whole)
        # A speck vanishes at the coarser ones.
        self._faces = list(takewhile(len, coarser))
        self._vertices, self._base = vertices, context.baseMesh
        self.is_light = len(whole) < _LIGHT_FACES
        self._lists: dict[int, int] = {}
        self.outline = vertices[np.unique(self._faces[-1])].T.copy()

    def number(self, level: int) -> int:
        """Give a level's `dataid`. MuJoCo calls the display list `baseMesh + dataid`."""
        if level not in self._lists:
            self._lists[level] = _display_list(self._vertices, self._faces[: level + 1][-1])
        return int(self._lists[level] - self._base)


def _display_list(vertices: Array, faces: Faces) -> int:
    corners = np.ascontiguousarray(vertices[faces], np.float32)
    normals = np.ascontiguousarray(_corner_normals(vertices, faces), np.float32)
    arrays, made = (GL.GL_VERTEX_ARRAY, GL.GL_NORMAL_ARRAY), int(GL.glGenLists(1))
    for array in arrays:
        GL.glEnableClientState(array)
    GL.glVertexPointer(3, GL.GL_FLOAT, 0, corners)
    GL.glNormalPointer(GL.GL_FLOAT, 0, normals)
    GL.glNewList(made, GL.GL_COMPILE)
    GL.glDrawArrays(GL.GL_TRIANGLES, 0, faces.size)
    GL.glEndList()
    for array in arrays:
        GL.glDisableClientState(array)
    return made


def _corner_normals(vertices: Array, faces: Faces) -> Array:
    """Average, for each corner, the faces at its vertex that no crease parts from its own."""
    weighted = np.repeat(face_normals(vertices[faces]), 3, axis=0)
    unit, owners = _unit(weighted), faces.ravel()
    order, counts = np.argsort(owners, kind="stable"), np.bincount(owners, minlength=1)
    starts, sums = np.cumsum(counts) - counts, np.zeros_like(weighted)
    for nth in range(counts.max()):
        corners = np.flatnonzero(counts[owners] > nth)
        others = order[starts[owners[corners]] + nth]
        smooth = (unit[corners] * unit[others]).sum(axis=1) > _CREASE_COSINE
        sums[corners[smooth]] += weighted[others[smooth]]
    return _unit(sums)


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30))
