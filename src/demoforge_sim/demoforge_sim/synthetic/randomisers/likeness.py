"""What a task's objects look like, so that nothing else is mistaken for one."""

import colorsys
import itertools
from dataclasses import dataclass
from typing import Any, Self

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_sim.rendering.appearance import colours_of
from demoforge_sim.synthetic.stage import Stage

BOX, ELLIPSOID, CYLINDER = SHAPES = tuple(
    int(getattr(mujoco.mjtGeom, f"mjGEOM_{name}")) for name in ("BOX", "ELLIPSOID", "CYLINDER")
)

_LIKE = {
    BOX: BOX,
    CYLINDER: CYLINDER,
    ELLIPSOID: ELLIPSOID,
    int(mujoco.mjtGeom.mjGEOM_SPHERE): ELLIPSOID,
    int(mujoco.mjtGeom.mjGEOM_CAPSULE): ELLIPSOID,
}
_MAIN_SHARE = 0.6
"""An object has the shape of a geom that is that much of it."""
_CANDIDATES = 96
_TEXELS = 256
_COLOURFUL = 0.25
_CLEAR_HUE_GAP, _CLEAR_VALUE_GAP = 50 / 360, 0.4
_HSV_RANGES = np.array([[(0, 0.5, 0.5), (0, 0, 0.05)], [(1, 1, 1), (1, 0.08, 1)]])
"""The lower ends and then the upper ones, each of a clear colour and of a clear grey."""


@dataclass(frozen=True)
class ObjectLooks:
    colours: Array
    """Hue, saturation and value."""
    shapes: frozenset[int]

    @classmethod
    def of(cls, stage: Stage) -> Self:
        model, rgba = stage.model, colours_of(stage.model)
        paints: set[tuple[int, tuple[float, ...]]] = set()
        shapes = set()
        for instance in stage.instances:
            geoms = instance.geoms[stage.own_geoms[instance.geoms]]
            if not (instance.is_object and len(geoms)):
                continue
            materials = model.geom_matid[geoms].tolist()
            paints.update(zip(materials, map(tuple, rgba[geoms, :3].tolist()), strict=True))
            volumes = model.geom_aabb[geoms, 3:].prod(axis=1)
            kind = int(model.geom_type[geoms[volumes.argmax()]])
            if kind in _LIKE and volumes.max() >= _MAIN_SHARE * volumes.sum():
                shapes.add(_LIKE[kind])
        hsv = [colorsys.rgb_to_hsv(*rgb * _mean_texel(model, material)) for material, rgb in paints]
        return cls(np.reshape(hsv, (-1, 3)), frozenset(shapes))

    def other_shape(self, rng: np.random.Generator) -> int:
        """Draw a shape that no object has, if there is one."""
        shapes = [shape for shape in SHAPES if shape not in self.shapes] or SHAPES
        return shapes[rng.integers(len(shapes))]

    def other_colours(self, rng: np.random.Generator, count: int) -> list[tuple[float, ...]]:
        """Draw colours that would not be given the name of any object's."""
        greys = rng.random(_CANDIDATES) < 0.2
        low, high = _HSV_RANGES[:, greys.astype(int)]
        hsv = low + (high - low) * rng.random((_CANDIDATES, 3))
        hue, saturation, value = self.colours.T[..., None]
        is_grey = saturation * value < _COLOURFUL / 2
        hue_gaps = abs((hsv[:, 0] - hue + 0.5) % 1 - 0.5) / _CLEAR_HUE_GAP
        value_gaps = abs(hsv[:, 2] - value) / _CLEAR_VALUE_GAP
        gaps = np.where(greys != is_grey, 1, np.where(is_grey, value_gaps, hue_gaps))
        least = gaps.min(axis=0, initial=1)
        clearest = itertools.cycle(hsv[least == least.max()][:count].tolist())
        return [colorsys.hsv_to_rgb(*next(clearest)) for _ in range(count)]


def _mean_texel(model: Any, material: int) -> Array:
    texture = (
        model.mat_texid[material, mujoco.mjtTextureRole.mjTEXROLE_RGB] if material >= 0 else -1
    )
    if texture < 0:
        return np.ones(3)
    texels = model.texture(texture).data.reshape(-1, model.tex_nchannel[texture])
    return np.asarray(texels[:: len(texels) // _TEXELS | 1, :3].mean(axis=0) / 255)
