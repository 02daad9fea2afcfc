"""Makes fingers that are whole CAD meshes collide as their true shapes.

MuJoCo collides a mesh as its convex hull, and a finger's hull fills much of the gap that an object
should enter. A finger is close to convex in each cross-section, so it is cut into slices.
"""

from itertools import pairwise
from typing import Any

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array

_SLICES = 8
_OUTER_SHARE = 0.4
"""A mesh belongs to a finger if it reaches into this last part of the hand's length."""
_THINNEST_M = 1e-4
_COLLISION_GROUP = 3
_PAD = {"condim": 4, "priority": 1, "solref": (0.005, 1), "friction": (1, 0.02, 0.0001)}


def slice_fingers(spec: Any, palm: Any, flange_site: str) -> None:
    """Slice the fingers below the body `palm`, unless their model gives them pads.

    Args:
        flange_site: A site whose z runs along the fingers.
    """
    fingers = [body for body in palm.find_all("body") if body.joints]
    geoms = [geom for body in fingers for geom in body.find_all("geom") if _is_solid(geom)]
    # Beads on a fingertip steady a pinch, but are no pads.
    geoms = [geom for geom in geoms if geom.type != mujoco.mjtGeom.mjGEOM_SPHERE]
    if not geoms or not all(_is_whole_mesh(spec, geom) for geom in geoms):
        return
    compiled = spec.copy()
    model = compiled.compile()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    outward = data.site(flange_site).xmat.reshape(3, 3)[:, 2]
    numbers = [geom.id for geom in compiled.geoms]
    hand = palm.find_all("geom")
    meshes = [
        (geom, number, geom_points(model, data, number))
        for geom, number in zip(spec.geoms, numbers, strict=True)
        if geom in hand and _is_solid(geom) and _is_whole_mesh(spec, geom)
    ]
    heights = np.concatenate([points @ outward for *_, points in meshes])
    for geom, number, points in meshes:
        if (points @ outward).max() < heights.max() - _OUTER_SHARE * np.ptp(heights):
            continue
        mesh, body = model.mesh(model.geom_dataid[number]), data.body(model.geom_bodyid[number])
        faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
        for index, piece in enumerate(_slices(points, faces, outward)):
            in_body = (piece - body.xpos) @ body.xmat.reshape(3, 3)
            _add_piece(spec, geom, f"{geom.meshname}-{number}-slice{index}", in_body)
        geom.contype = geom.conaffinity = 0


def geom_points(model: Any, data: Any, geom: int) -> Array:
    """Give a mesh's vertices, or points on the outside of a primitive, in the world."""
    kind, size, ways = mujoco.mjtGeom(model.geom_type[geom]), model.geom_size[geom], _directions()
    if kind == mujoco.mjtGeom.mjGEOM_MESH:
        mesh = model.mesh(model.geom_dataid[geom])
        own = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
    elif kind == mujoco.mjtGeom.mjGEOM_BOX:
        own = np.unique(np.sign(ways), axis=0) * size
    elif kind == mujoco.mjtGeom.mjGEOM_ELLIPSOID:
        own = ways * size
    else:
        # A sphere is a capsule of no length, and a cylinder is one without its caps.
        radii = (size[0], size[0], 0 if kind == mujoco.mjtGeom.mjGEOM_CYLINDER else size[0])
        length = 0 if kind == mujoco.mjtGeom.mjGEOM_SPHERE else size[1]
        own = ways * radii + np.sign(ways) * (0, 0, length)
    return np.asarray(own @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom])


def _is_solid(geom: Any) -> bool:
    return bool(geom.contype or geom.conaffinity)


def _is_whole_mesh(spec: Any, geom: Any) -> bool:
    """Whether it is a mesh, but not one that states `maxhullvert` and so is meant as a hull."""
    mesh = spec.mesh(geom.meshname) if geom.type == mujoco.mjtGeom.mjGEOM_MESH else None
    return mesh is not None and mesh.maxhullvert <= 0


def _directions() -> Array:
    """Give unit vectors towards the outer points of a 7 by 7 by 7 grid."""
    grid = np.mgrid[-3:4, -3:4, -3:4].reshape(3, -1).T
    outer = grid[np.abs(grid).max(axis=1) == 3]
    return np.asarray(outer / np.linalg.norm(outer, axis=1, keepdims=True))


def _slices(vertices: Array, faces: Any, along: Array) -> list[Array]:
    """Cut a mesh across a direction, and give the outermost points of each slice."""
    heights = vertices @ along
    starts, ends = faces.ravel(), np.roll(faces, 1, axis=1).ravel()

    def cut(level: float) -> Array:
        crossing = (heights[starts] < level) != (heights[ends] < level)
        a, b = starts[crossing], ends[crossing]
        share = (level - heights[a]) / (heights[b] - heights[a])
        return np.asarray(vertices[a] + share[:, None] * (vertices[b] - vertices[a]))

    slices = []
    for low, high in pairwise(np.linspace(heights.min(), heights.max(), _SLICES + 1)):
        points = np.vstack([vertices[(heights >= low) & (heights <= high)], cut(low), cut(high)])
        if len(points) < 4:
            continue
        outermost = points[np.unique((_directions() @ points.T).argmax(axis=1))]
        if np.linalg.matrix_rank(outermost - outermost[0], tol=_THINNEST_M) == 3:
            slices.append(outermost)
    return slices


def _add_piece(spec: Any, whole: Any, name: str, points: Array) -> None:
    spec.add_mesh(name=name, uservert=points.round(6).ravel(), scale=(1, 1, 1))
    piece = whole.parent.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, mass=0, **_PAD)
    piece.pos, piece.quat, piece.group = (0, 0, 0), (1, 0, 0, 0), _COLLISION_GROUP
    piece.contype, piece.conaffinity = whole.contype, whole.conaffinity
    piece.friction = np.maximum(piece.friction, whole.friction)
