"""Measures geoms where they stand: their extent, their tops, and the gaps between them."""

import itertools
import math
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array

Geoms = NDArray[np.intp]

_GEOM = mujoco.mjtGeom
_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_ANGLES = np.arange(32) * math.tau / 32
_RING = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros(32)])
_UP = np.array([0.0, 0.0, 1.0])
_SPHERE = np.vstack([_RING * math.cos(a) + _UP * math.sin(a) for a in _ANGLES[:17] - math.pi / 2])
_SKY_M = 100.0


class GeomPoints:
    """Describes each geom as the hull of some balls, most of which are only points."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._local: dict[int, tuple[Array, float]] = {}

    def of(self, data: Any, geoms: Geoms) -> tuple[Array, Array]:
        """Give the balls' centres in the world, and their radii."""
        centres, radii = [np.empty((0, 3))], [np.empty(0)]
        for geom in geoms.tolist():
            if geom not in self._local:
                self._local[geom] = self._balls(geom)
            points, radius = self._local[geom]
            centres.append(points @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom])
            radii.append(np.full(len(points), radius))
        return np.concatenate(centres), np.concatenate(radii)

    def bounds(self, data: Any, geoms: Geoms) -> tuple[Array, Array]:
        """Give the lowest and the highest corner of the box that holds the geoms."""
        centres, radii = self.of(data, geoms)
        return (centres - radii[:, None]).min(axis=0), (centres + radii[:, None]).max(axis=0)

    def _balls(self, geom: int) -> tuple[Array, float]:
        model = self._model
        kind, size = model.geom_type[geom], model.geom_size[geom]
        ends = np.array([-_UP, _UP]) * size[1]
        if kind == _GEOM.mjGEOM_SPHERE:
            return np.zeros((1, 3)), size[0]
        if kind == _GEOM.mjGEOM_CAPSULE:
            return ends, size[0]
        if kind == _GEOM.mjGEOM_CYLINDER:
            return np.vstack([_RING * size[0] + end for end in ends]), 0.0
        if kind == _GEOM.mjGEOM_ELLIPSOID:
            return _SPHERE * size, 0.0
        if kind == _GEOM.mjGEOM_MESH:
            mesh = model.geom_dataid[geom]
            return model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]], 0.0
        return model.geom_aabb[geom, :3] + _CORNERS * model.geom_aabb[geom, 3:], 0.0


def tops_at(model: Any, data: Any, geoms: Geoms, xy: Array) -> list[tuple[float, int]]:
    """List the z of each geom's top over or under a point, with the geom, from the lowest."""
    centres, halves = _world_boxes(model, data, geoms)
    start, tops = np.array([*xy, _SKY_M]), []
    for geom in geoms[(abs(centres[:, :2] - xy) <= halves[:, :2]).all(axis=1)].tolist():
        kind = model.geom_type[geom]
        if kind == _GEOM.mjGEOM_MESH:
            distance = mujoco.mj_rayMesh(model, data, geom, start, -_UP)
        elif kind == _GEOM.mjGEOM_HFIELD:
            distance = mujoco.mj_rayHfield(model, data, geom, start, -_UP)
        else:
            # A plane collides without end, however much of it is drawn.
            size = np.zeros(3) if kind == _GEOM.mjGEOM_PLANE else model.geom_size[geom]
            place = data.geom_xpos[geom], data.geom_xmat[geom]
            distance = mujoco.mju_rayGeom(*place, size, start, -_UP, kind)
        if distance >= 0:
            tops.append((round(_SKY_M - distance, 9), geom))
    return sorted(tops)


def nearer_than(
    model: Any, data: Any, first: Geoms, second: Geoms, distance: float
) -> tuple[float, int] | None:
    """Find a geom of `second` that is nearer than that to one of `first`, and how near it is.

    Shapes that overlap have a negative distance.
    """
    (a, a_half), (b, b_half) = (_world_boxes(model, data, each) for each in (first, second))
    gaps = (abs(a[:, None] - b) - a_half[:, None] - b_half).max(axis=2)
    rows, columns = np.nonzero(gaps < distance)
    for pair in np.argsort(gaps[rows, columns]).tolist():
        geoms = int(first[rows[pair]]), int(second[columns[pair]])
        gap = mujoco.mj_geomDistance(model, data, *geoms, max(distance, 0) + 1e-3, None)
        if gap < distance:
            return gap, geoms[1]
    return None


def _world_boxes(model: Any, data: Any, geoms: Geoms) -> tuple[Array, Array]:
    """Give the centres and half sizes of boxes along the world's axes that hold the geoms."""
    turns, boxes = data.geom_xmat[geoms].reshape(-1, 3, 3), model.geom_aabb[geoms, :, None]
    centres = data.geom_xpos[geoms] + (turns @ boxes[:, :3])[..., 0]
    return centres, (abs(turns) @ boxes[:, 3:])[..., 0]
