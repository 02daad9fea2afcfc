"""Makes the mesh geoms of an MjSpec look as their files do, and collide as their true shapes."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_sim.scene.decomposition import convex_pieces
from demoforge_sim.scene.mesh_files import Surface, read_mesh
from demoforge_sim.scene.sizes import SizeLimits

COLLISION_GROUP = 3
"""Geoms of this group are not drawn."""

_UNCOLOURED = (0.5, 0.5, 0.5, 1.0)
_INERTIA, _QUAT = mujoco.mjtMeshInertia, mujoco.mjtOrientation.mjORIENTATION_QUAT
_COPIED = (
    *("type", "pos", "quat", "contype", "conaffinity", "condim", "priority", "friction"),
    *("solref", "solimp", "margin", "gap", "density", "mass", "group", "rgba", "material"),
)


def convert_mesh(
    spec: Any,
    mesh: Any,
    limits: SizeLimits,
    surfaces: list[Surface] | None = None,
    in_urdf: bool = False,
) -> None:
    """Replace a mesh's file with ones that MuJoCo reads, and divide the geoms that use it.

    A geom with no colour or material of its own gets the file's, and `in_urdf` the file's texture
    outranks a colour, as in ROS. A mesh in MuJoCo's own format, or one that states `maxhullvert`,
    is meant to collide as its hull, and stays as it is.
    """
    origin = Path(mesh.file)
    geoms = [geom for geom in spec.geoms if geom.meshname == mesh.name]
    if not geoms:
        spec.delete(mesh)
        return
    if origin.suffix.lower() == ".msh" or mesh.maxhullvert > 0:
        if not origin.is_file():
            raise ConfigError(f"{origin}: no such mesh file.")
        return
    surfaces = surfaces or read_mesh(origin, turn_up=not in_urdf)
    whole = Surface.joined(surfaces)
    limits.check(origin, float((np.ptp(whole.vertices, axis=0) * abs(mesh.scale)).max()))
    mesh.file, mesh.content_type = str(whole.file()), ""
    shaped = [geom for geom in geoms if geom.type == mujoco.mjtGeom.mjGEOM_MESH]
    weighs = [geom for geom in shaped if geom.density and geom.mass != 0]
    if len(shaped) == len(geoms):
        mesh.inertia = _INERTIA.mjMESH_INERTIA_SHELL
    pieces = convex_pieces(whole, origin) if any(map(is_solid, shaped)) else []
    solids = [_add_mesh(spec, mesh, f"piece{n}", piece) for n, piece in enumerate(pieces)]
    for solid in solids:
        solid.inertia = _INERTIA.mjMESH_INERTIA_CONVEX
    volumes = np.array([_volume(piece) for piece in pieces])
    plain = [geom for geom in shaped if not geom.material and is_drawn(geom)]
    if not (in_urdf and any(surface.texture for surface in surfaces)):
        plain = [geom for geom in plain if tuple(geom.rgba) == _UNCOLOURED]
    has_looks = any(surface.texture or surface.rgba for surface in surfaces)
    looks = [_add_look(spec, mesh, *each) for each in enumerate(surfaces) if plain and has_looks]
    for geom in shaped:
        if is_solid(geom):
            for solid, share in zip(solids, volumes / volumes.sum(), strict=True):
                piece = _copy_geom(geom, solid.name)
                piece.group, piece.material, piece.mass = COLLISION_GROUP, "", geom.mass * share
            geom.mass = 0
        elif geom in weighs and np.isnan(geom.mass):
            geom.mass = geom.density * _volume(whole) * abs(np.prod(mesh.scale))
        geom.contype = geom.conaffinity = 0
        if looks and geom in plain:
            for number, (name, rgba) in enumerate(looks):
                part = _copy_geom(geom, name) if number else geom
                part.meshname, part.material, part.rgba = name, name, rgba
                part.mass = 0 if number else geom.mass
    if not any(geom.meshname == mesh.name for geom in geoms):
        spec.delete(mesh)


def is_solid(geom: Any) -> bool:
    return bool(geom.contype or geom.conaffinity)


def is_drawn(geom: Any) -> bool:
    return bool(geom.group < COLLISION_GROUP)


def _add_mesh(spec: Any, mesh: Any, suffix: str, surface: Surface) -> Any:
    place = {"scale": mesh.scale, "refpos": mesh.refpos, "refquat": mesh.refquat}
    added = spec.add_mesh(name=f"{mesh.name}-{suffix}", file=str(surface.file()), **place)
    added.inertia = _INERTIA.mjMESH_INERTIA_SHELL
    return added


def _add_look(spec: Any, mesh: Any, number: int, surface: Surface) -> tuple[str, tuple[float, ...]]:
    """Add a surface's mesh and material under one name. Give that, and its colour."""
    name = _add_mesh(spec, mesh, f"look{number}", surface).name
    rgba = surface.rgba or ((1.0, 1.0, 1.0, 1.0) if surface.texture else _UNCOLOURED)
    material = spec.add_material(name=name, rgba=rgba, specular=0.2)
    if surface.texture:
        spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, file=str(surface.texture))
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    return name, rgba


def _copy_geom(geom: Any, mesh_name: str) -> Any:
    copy = geom.parent.add_geom(meshname=mesh_name)
    for key in _COPIED:
        setattr(copy, key, getattr(geom, key))
    # A default class may have given it an orientation of another kind.
    copy.alt.type = _QUAT
    if geom.alt.type != _QUAT:
        # The copy's angles would be in the top file's unit, and an attached model has its own.
        own = geom.compiler
        copy.quat = mujoco.MjSpec.resolve_orientation(own.degree, own.eulerseq, geom.alt)
    if geom.frame:
        copy.set_frame(geom.frame)
    return copy


def _volume(surface: Surface) -> float:
    return abs(float(np.linalg.det(surface.vertices[surface.faces]).sum())) / 6
