"""Adds what is around a task's objects: the floor and a table."""

import itertools
from pathlib import Path
from typing import Any

import mujoco

from demoforge_core.task.objects import Floor, TableDescription
from demoforge_core.task.ranges import Friction, coefficients, middle
from demoforge_sim.scene.textures import as_png

TABLE = "the-table"
"""The table's body. No arm's name has a hyphen."""

_FLOOR_HALF_SIZE = 2.5
_TOP_HALF_THICKNESS = 0.02
_LEG_HALF_WIDTH = 0.025
_WOOD = (0.72, 0.58, 0.42)


def add_floor(spec: Any, floor: Floor, z: float = 0.0) -> None:
    texture = _add_material(
        spec, "floor", floor.texture, (2 * _FLOOR_HALF_SIZE / floor.tile_size,) * 2
    )
    if not floor.texture:
        texture.builtin = mujoco.mjtBuiltin.mjBUILTIN_CHECKER
        texture.width = texture.height = 256
        texture.rgb1, texture.rgb2 = (0.55, 0.55, 0.55), (0.45, 0.45, 0.45)
    geom = spec.worldbody.add_geom(
        name="floor",
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        pos=(0, 0, z),
        size=(_FLOOR_HALF_SIZE, _FLOOR_HALF_SIZE, 0.1),
        material="floor",
    )
    set_friction(geom, floor.friction)


def add_table(spec: Any, table: TableDescription) -> None:
    body = spec.worldbody.add_body(name=TABLE, pos=(*table.centre, table.top))
    half_x, half_y = (length / 2 for length in table.size)
    box, rgba = mujoco.mjtGeom.mjGEOM_BOX, (*(table.colour or _WOOD), 1)
    top = body.add_geom(
        type=box, size=(half_x, half_y, _TOP_HALF_THICKNESS), pos=(0, 0, -_TOP_HALF_THICKNESS)
    )
    set_friction(top, table.friction)
    top.rgba = rgba
    if table.texture:
        _add_material(spec, TABLE, table.texture, tuple(s / table.tile_size for s in table.size))
        top.material, top.rgba = TABLE, (*(table.colour or (1, 1, 1)), 1)
    half_leg = table.height / 2 - _TOP_HALF_THICKNESS
    for x, y in itertools.product((-0.9 * half_x, 0.9 * half_x), (-0.9 * half_y, 0.9 * half_y)):
        size = (_LEG_HALF_WIDTH, _LEG_HALF_WIDTH, half_leg)
        body.add_geom(type=box, size=size, pos=(x, y, half_leg - table.height), rgba=rgba)


def set_friction(geom: Any, friction: Friction) -> None:
    """Set a geom's friction, at the middle of any range.

    MuJoCo gives a contact the greater of two frictions, so a slippery object would grip the floor
    as well as any. A sliding friction that is given alone, or as a range, therefore has priority.
    """
    sliding, torsional, rolling = coefficients(friction)
    geom.friction = middle(sliding), torsional, rolling
    if friction == sliding or isinstance(sliding, tuple):
        geom.priority = max(geom.priority, 1)


def _add_material(spec: Any, name: str, image: Path | None, repeats: tuple[float, ...]) -> Any:
    texture = spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D)
    if image:
        texture.file = str(as_png(image))
    material = spec.add_material(name=name, texrepeat=repeats, specular=0)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    return texture
