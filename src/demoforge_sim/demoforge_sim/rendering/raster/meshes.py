"""A model's meshes, each at several levels of detail."""

from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_sim.rendering.array_cache import cached_arrays
from demoforge_sim.rendering.decimation import Faces, collapse, face_normals
from demoforge_sim.rendering.raster.kernels.tables import CORNERS, Table

_METHOD = "levels 2"
"""Count it up with any change to the results."""
_TOLERANCES = 5e-5 * 2.0 ** np.append(np.arange(4), np.arange(4, 8.5, 0.5))
"""In metres. The coarse ones are quick to make, and so lie closer together."""
_FEW_FACES = 48
_WORTHWHILE = 0.85
_CREASE_COSINE = 0.8
_LONGEST_TEXTURED_EDGE = 16
"""In tolerances. A flat face has no error, but its texture would still slide."""


class Mesh(NamedTuple):
    vertices: NDArray[np.float32]
    faces: NDArray[np.uint32]
    corners: Table
    error: float
    """How far it may be from the true shape."""

    @classmethod
    def of(
        cls, vertices: Array, faces: Faces, normals: Array, uvs: Any = None, error: float = 0.0
    ) -> Self:
        """Make one of the vertices that are used. `normals` and `uvs` are by face and corner."""
        used, renumbered = np.unique(faces, return_inverse=True)
        corners = np.zeros(len(faces), CORNERS)
        corners["normals"] = normals.reshape(-1, 9)
        if uvs is not None:
            corners["uvs"] = uvs.reshape(-1, 6)
        own_faces = renumbered.reshape(-1, 3).astype(np.uint32)
        return cls(vertices[used].astype(np.float32), own_faces, corners, error)


Shape: TypeAlias = list[Mesh]
"""Levels of detail, from the finest."""


def creased(vertices: Array, faces: Faces, uvs: Any = None, error: float = 0.0) -> Mesh:
    """Make a mesh that is shaded smoothly, except across its sharp edges."""
    return Mesh.of(vertices, faces, _corner_normals(vertices, faces), uvs, error)


def mesh_shape(model: Any, mesh: int, with_uvs: bool) -> Shape:
    """Read a mesh and simplify it. A robot takes seconds, so the result is cached on disk."""
    own = slice(first := model.mesh_faceadr[mesh], first + model.mesh_facenum[mesh])
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    normals = model.mesh_normal[model.mesh_normaladr[mesh] :][: model.mesh_normalnum[mesh]]
    faces, face_normal = model.mesh_face[own], model.mesh_facenormal[own]
    is_mapped = bool(model.mesh_texcoordadr[mesh] >= 0)
    inputs, uvs = [vertices, faces, normals, face_normal, np.array(is_mapped)], None
    if with_uvs:
        uvs = model.mesh_texcoord[model.mesh_texcoordadr[mesh] + model.mesh_facetexcoord[own]]
        inputs.append(uvs)

    def make() -> list[Any]:
        points, own_normals = vertices.astype(float), normals[face_normal]
        # MuJoCo trusts the normals only of a mesh that has texture coordinates.
        if not is_mapped:
            flat = _unit(face_normals(points[faces]))[:, None]
            is_smooth = (own_normals * flat).sum(axis=2, keepdims=True) >= _CREASE_COSINE
            own_normals = np.where(is_smooth, own_normals, flat)
        levels = _levels(points, faces.astype(np.intp), own_normals, uvs)
        return [np.asarray(part) for level in levels for part in level]

    parts = make() if len(faces) <= _FEW_FACES else cached_arrays(_METHOD, inputs, make)
    return [Mesh(*parts[start : start + 4]) for start in range(0, len(parts), 4)]


def _levels(vertices: Array, faces: Faces, normals: Array, uvs: Any) -> Shape:
    vertices, welded = np.unique(vertices, axis=0, return_inverse=True)
    faces = welded.reshape(-1)[faces]
    levels = [Mesh.of(vertices, faces, normals, uvs)]
    for tolerance in _TOLERANCES:
        if len(faces) <= _FEW_FACES:
            break
        if uvs is None:
            faces, _ = collapse(vertices, faces, tolerance)
        else:
            faces, uvs = _collapse_textured(vertices, faces, uvs, tolerance)
        if 0 < len(faces) < _WORTHWHILE * len(levels[-1].faces):
            levels.append(creased(vertices, faces, uvs, tolerance))
    return levels


def _collapse_textured(
    vertices: Array, faces: Faces, uvs: Array, tolerance: float
) -> tuple[Faces, Array]:
    """Simplify a mesh between the seams of its texture, which stay as they are."""
    known = np.unique(np.column_stack([faces.ravel(), uvs.reshape(-1, 2)]), axis=0)
    counts = np.bincount(known[:, 0].astype(np.intp), minlength=len(vertices))
    longest = _LONGEST_TEXTURED_EDGE * tolerance
    fewer, kept = collapse(vertices, faces, tolerance, counts > 1, longest)
    # A vertex on a seam has several coordinates. A corner takes the nearest to its old one.
    nth = np.minimum(np.arange(min(counts.max(), 8)), counts[fewer, None] - 1)
    choices = known[(np.cumsum(counts) - counts)[fewer, None] + nth, 1:]
    nearest = np.linalg.norm(choices - uvs[kept, :, None], axis=3).argmin(axis=2)
    chosen = np.take_along_axis(choices, nearest[..., None, None], axis=2)
    return fewer, np.asarray(chosen[:, :, 0], float)


def _corner_normals(vertices: Array, faces: Faces) -> Array:
    """Average, for each corner, the faces at its vertex that no crease parts from its own."""
    weighted = np.repeat(face_normals(vertices[faces]), 3, axis=0)
    unit, owners = _unit(weighted), faces.ravel()
    order, counts = np.argsort(owners, kind="stable"), np.bincount(owners, minlength=1)
    starts, sums = np.cumsum(counts) - counts, np.zeros_like(weighted)
    corners = np.arange(len(owners))
    for nth in range(counts.max()):
        corners = corners[counts[owners[corners]] > nth]
        others = order[starts[owners[corners]] + nth]
        smooth = (unit[corners] * unit[others]).sum(axis=1) > _CREASE_COSINE
        sums[corners[smooth]] += weighted[others[smooth]]
    return _unit(sums)


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30))
