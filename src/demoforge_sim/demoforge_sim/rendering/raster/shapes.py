"""Gathers the triangles of all of a model's shapes into one set of tables."""

from typing import Any, NamedTuple

import mujoco
import numpy as np

from demoforge_sim.rendering.raster import primitives
from demoforge_sim.rendering.raster.kernels.tables import CORNERS, LEVEL, VERTEX, Table
from demoforge_sim.rendering.raster.meshes import Shape, mesh_shape

_GEOM = mujoco.mjtGeom
PLANE, HFIELD, SPHERE = int(_GEOM.mjGEOM_PLANE), int(_GEOM.mjGEOM_HFIELD), int(_GEOM.mjGEOM_SPHERE)
CAPSULE, CYLINDER = int(_GEOM.mjGEOM_CAPSULE), int(_GEOM.mjGEOM_CYLINDER)
BOX, MESH, SDF = int(_GEOM.mjGEOM_BOX), int(_GEOM.mjGEOM_MESH), int(_GEOM.mjGEOM_SDF)
SKY = -1

_PLACE = np.dtype(
    [("first_level", int), ("last_level", int), ("centre", float, 3), ("half_size", float, 3)]
)


class ShapeKey(NamedTuple):
    kind: int
    number: int = -1
    """Of a mesh or a height field."""
    with_uvs: bool = False
    half_length: float = 0.0
    """Of a capsule, in radii."""


class ShapeLibrary:
    """The shapes that have been asked for so far."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._numbers: dict[ShapeKey, int] = {}
        self._places = np.zeros(0, _PLACE)
        self.levels = np.zeros(0, LEVEL)
        self.vertices, self.faces = np.zeros(0, VERTEX), np.zeros((0, 3), np.uint32)
        self.corners = np.zeros(0, CORNERS)

    def find(self, keys: list[ShapeKey]) -> Table:
        """Give each shape's levels and bounding box, under the names that `GEOM` has for them."""
        if new := [key for key in dict.fromkeys(keys) if key not in self._numbers]:
            self._add(new)
        return self._places.take([self._numbers[key] for key in keys])

    def _add(self, keys: list[ShapeKey]) -> None:
        shapes = [self._make(key) for key in keys]
        places: list[tuple[Any, ...]] = []
        levels: list[tuple[Any, ...]] = []
        first_vertex, first_face = len(self.vertices), len(self.faces)
        for key, shape in zip(keys, shapes, strict=True):
            self._numbers[key] = len(self._numbers)
            first = len(self.levels) + len(levels)
            low, high = shape[0].vertices.min(axis=0), shape[0].vertices.max(axis=0)
            places.append((first, first + len(shape) - 1, (low + high) / 2, (high - low) / 2))
            for vertices, faces, _, error in shape:
                levels.append((error, first_vertex, len(vertices), first_face, len(faces)))
                first_vertex, first_face = first_vertex + len(vertices), first_face + len(faces)
        meshes = [mesh for shape in shapes for mesh in shape]
        self._places = np.append(self._places, np.array(places, _PLACE))
        self.levels = np.append(self.levels, np.array(levels, LEVEL))
        points = np.concatenate([mesh.vertices for mesh in meshes])
        self.vertices = np.append(self.vertices, points.ravel().view(VERTEX))
        self.faces = np.concatenate([self.faces, *(mesh.faces for mesh in meshes)])
        self.corners = np.concatenate([self.corners, *(mesh.corners for mesh in meshes)])

    def _make(self, key: ShapeKey) -> Shape:
        if key.kind in (MESH, SDF):
            return mesh_shape(self._model, key.number, key.with_uvs)
        if key.kind == HFIELD:
            return primitives.height_field(self._model, key.number)
        if key.kind == PLANE:
            return primitives.plane()
        if key.kind in (BOX, SKY):
            return primitives.box(inside_out=key.kind == SKY)
        if key.kind == CYLINDER:
            return primitives.cylinder()
        return primitives.capsule(key.half_length) if key.kind == CAPSULE else primitives.sphere()
