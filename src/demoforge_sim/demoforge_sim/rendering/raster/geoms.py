"""Reads how a model's geoms look into a table."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_sim.rendering.raster import shapes as kinds
from demoforge_sim.rendering.raster.kernels import tables
from demoforge_sim.rendering.raster.kernels.tables import GEOM, Table
from demoforge_sim.rendering.raster.shapes import ShapeKey, ShapeLibrary
from demoforge_sim.rendering.raster.textures import TextureLibrary

LOOK_FIELDS = (
    *("geom_type", "geom_dataid", "geom_size", "geom_matid"),
    *("mat_emission", "mat_specular", "mat_shininess"),
    *("mat_texid", "mat_texrepeat", "mat_texuniform"),
)
"""What `read_geoms` reads of a model and a randomiser may change."""

_TEXTURE = mujoco.mjtTexture
_COLOUR_ROLE = int(mujoco.mjtTextureRole.mjTEXROLE_RGB)
_MATERIAL = tables.columns(
    emission=float,
    specular=float,
    shininess=float,
    texture=int,
    is_uniform=bool,
    repeats=(float, 2),
)
_NO_MATERIAL = 0, 0.5, 64, -1, False, (1, 1)
_SKY_HALF_SIZE = 1e6
_SKY_ROTATION = 1, 0, 0, 0, 0, -1, 0, 1, 0
"""A skybox has y up."""
_NO_SHAPE = ShapeKey(kinds.PLANE)


def read_geoms(model: Any, colours: Array, shapes: ShapeLibrary, textures: TextureLibrary) -> Table:
    """Make a row of `GEOM` for each geom and one for the sky, with all but the geoms' poses.

    `colours` has each geom's RGBA, with no opacity for one that is not drawn.
    """
    table = np.zeros(model.ngeom + 1, GEOM)
    geoms, sky = table[:-1], table[-1:]
    materials = _geom_materials(model)
    geoms["colour"], geoms["alpha"], visible = colours[:, :3], colours[:, 3], colours[:, 3] > 0
    for name in ("emission", "specular", "shininess"):
        geoms[name] = materials[name]
    geom_textures = np.where(visible, materials["texture"], -1)
    geoms["mapping"] = _mappings(model, geom_textures)
    _read_sizes(model, materials, geoms)

    skyboxes = np.flatnonzero(model.tex_type == int(_TEXTURE.mjTEXTURE_SKYBOX))
    sky["scale"], sky["rotation"] = _SKY_HALF_SIZE, _SKY_ROTATION
    if len(skyboxes):
        sky["colour"] = sky["alpha"] = sky["emission"] = sky["texture_scale"] = 1
        sky["mapping"] = tables.AS_A_CUBE
    used = np.append(geom_textures, skyboxes[0] if len(skyboxes) else -1)
    places = np.reshape(textures.find(used[used >= 0].tolist()), (-1, 3))
    for name, values in zip(("start", "side", "stride"), places.T, strict=True):
        table[f"texture_{name}"][used >= 0] = values

    found = shapes.find([*_shape_keys(model, visible, geoms), ShapeKey(kinds.SKY)])
    for name in found.dtype.names or ():
        table[name] = found[name]
    return table


def _geom_materials(model: Any) -> Table:
    """Give each geom a row of `_MATERIAL`. Without a material its number is -1: the last row."""
    table = np.empty(model.nmat + 1, _MATERIAL)
    own, table[-1] = table[:-1], _NO_MATERIAL
    own["emission"], own["specular"] = model.mat_emission, model.mat_specular
    own["shininess"], own["texture"] = 128 * model.mat_shininess, model.mat_texid[:, _COLOUR_ROLE]
    own["is_uniform"], own["repeats"] = model.mat_texuniform, model.mat_texrepeat
    return np.asarray(table.take(model.geom_matid))


def _mappings(model: Any, textures: Any) -> Any:
    is_flat = np.append(model.tex_type, -1)[textures] == int(_TEXTURE.mjTEXTURE_2D)
    meshes = np.where(model.geom_type >= kinds.MESH, model.geom_dataid, -1)
    is_primitive = (model.geom_type > kinds.HFIELD) & (model.geom_type < kinds.MESH)
    is_bounded = (model.geom_type == kinds.PLANE) & model.geom_size[:, :2].all(axis=1)
    has_uvs = is_primitive | is_bounded | (np.append(model.mesh_texcoordadr, -1)[meshes] >= 0)
    flat = np.where(has_uvs, tables.BY_CORNERS, tables.FROM_ABOVE)
    return np.where(textures < 0, tables.NO_TEXTURE, np.where(is_flat, flat, tables.AS_A_CUBE))


def _read_sizes(model: Any, materials: Table, geoms: Table) -> None:
    """Set each geom's scale, and that of its texture."""
    kind, size = model.geom_type[:, None], model.geom_size
    is_round, is_plane = (kind == kinds.CYLINDER) | (kind == kinds.CAPSULE), kind == kinds.PLANE
    extents: Array = np.where(is_round, size[:, [0, 0, 1]], size)
    extents = np.where(kind == kinds.SPHERE, size[:, :1], extents)
    in_metres = (kind == kinds.HFIELD) | (kind >= kinds.MESH)
    scale = np.where(in_metres, 1, np.where(kind == kinds.CAPSULE, size[:, :1], extents))
    endless = 2 * model.vis.map.zfar * model.stat.extent
    scale = np.where(is_plane & (size <= 0), endless, scale)
    geoms["scale"], geoms["is_plane"] = scale, is_plane[:, 0]

    extents = np.where(extents > 0, extents, 1)
    is_uniform = materials["is_uniform"][:, None]
    stretch = scale * np.where(is_uniform, 1, 1 / extents)
    repeats = materials["repeats"][:, [0, 1, 1]]
    as_a_cube = np.where(in_metres | is_plane, stretch * extents, stretch)
    mapping, by_corners = geoms["mapping"][:, None], np.where(is_uniform, extents, 1)
    flat = repeats * np.where(mapping == tables.FROM_ABOVE, stretch, by_corners)
    geoms["texture_scale"] = np.where(mapping == tables.AS_A_CUBE, as_a_cube, flat)


def _shape_keys(model: Any, visible: NDArray[np.bool_], geoms: Table) -> list[ShapeKey]:
    keys = [_NO_SHAPE] * model.ngeom
    kind, numbers = model.geom_type.tolist(), model.geom_dataid.tolist()
    with_uvs = ((geoms["mapping"] == tables.BY_CORNERS) & (model.geom_type >= kinds.MESH)).tolist()
    for geom in np.flatnonzero(visible).tolist():
        if kind[geom] == kinds.CAPSULE:
            radius, half_length, _ = model.geom_size[geom].tolist()
            keys[geom] = ShapeKey(kinds.CAPSULE, half_length=round(half_length / radius, 3))
        else:
            keys[geom] = ShapeKey(kind[geom], numbers[geom], with_uvs[geom])
    return keys
