"""Measures how many turns about its z axis leave an object as good as the same."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array

_ORDERS = (12, 6, 4, 3, 2)
_TOLERANCE = 0.1
"""Of the object's radius. robosuite's cube has sides that differ by up to a tenth."""
_HEADINGS = 72
_ELEVATIONS = np.radians([-60, -30, 0, 30, 60])
_Geom = mujoco.mjtGeom


def measure_symmetry(model: Any, data: Any, body: int, geoms: NDArray[np.bool_]) -> int:
    """Compare how far an object's solid shapes reach in each direction, as it is turned."""
    heading, elevation = np.meshgrid(np.arange(_HEADINGS) * 2 * np.pi / _HEADINGS, _ELEVATIONS)
    level = np.cos(elevation)
    own = np.stack([level * np.cos(heading), level * np.sin(heading), np.sin(elevation)], axis=-1)
    directions = own @ data.xmat[body].reshape(3, 3).T
    solid = np.flatnonzero(geoms & ((model.geom_contype | model.geom_conaffinity) != 0))
    if not len(solid):
        return 1
    reaches = [
        directions @ (data.geom_xpos[geom] - data.xpos[body])
        + _reach(model, geom, directions @ data.geom_xmat[geom].reshape(3, 3))
        for geom in solid.tolist()
    ]
    reach = np.max(reaches, axis=0)
    allowed = _TOLERANCE * reach[len(_ELEVATIONS) // 2].mean()
    for order in _ORDERS:
        turned = [np.roll(reach, n * _HEADINGS // order, axis=1) for n in range(1, order)]
        if np.abs(np.array(turned) - reach).max() <= allowed:
            return order
    return 1


def _reach(model: Any, geom: int, directions: Array) -> Array:
    """Give a shape's support function, for unit directions in its own frame."""
    kind, size = model.geom_type[geom], model.geom_size[geom]
    along = np.abs(directions[..., 2])
    if kind == _Geom.mjGEOM_MESH:
        mesh = model.mesh(model.geom_dataid[geom])
        vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
        return np.asarray((directions @ vertices.T).max(axis=-1))
    if kind == _Geom.mjGEOM_SPHERE:
        return np.full_like(along, size[0])
    if kind == _Geom.mjGEOM_CAPSULE:
        return np.asarray(size[0] + size[1] * along)
    if kind == _Geom.mjGEOM_CYLINDER:
        return np.asarray(size[0] * np.linalg.norm(directions[..., :2], axis=-1) + size[1] * along)
    if kind == _Geom.mjGEOM_ELLIPSOID:
        return np.asarray(np.linalg.norm(directions * size, axis=-1))
    return np.asarray(np.abs(directions) @ size)
