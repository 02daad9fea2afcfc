"""Where things can be put down on a take's table or floor without touching anything."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_sim.rendering.renderer import Placer
from demoforge_sim.synthetic.instances import FIXTURE, FLOOR, Instance

_DOWN = np.array([0.0, 0.0, -1.0])
_ONLY_GROUP_0 = np.array([1, 0, 0, 0, 0, 0], np.uint8)
_AROUND = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
_LEVEL = 0.002
"""Heights within that many metres are one surface."""


class FreeSpace:
    """The surface that a take's objects start on, and what comes near it.

    Args:
        shown: Marks the geoms of the scene itself that are drawn.
        tour: Some of the take's states.
    """

    def __init__(
        self,
        model: Any,
        placer: Placer,
        instances: list[Instance],
        shown: NDArray[np.bool_],
        tour: Array,
    ) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        self._fixed = np.zeros(model.ngeom, bool)
        for instance in instances:
            self._fixed[instance.geoms] = (
                instance.kind in (FLOOR, FIXTURE) and not instance.is_object
            )
        self._fixed &= shown
        solid = shown & (model.geom_type != int(mujoco.mjtGeom.mjGEOM_PLANE))
        positions, rotations = [], []
        for state in tour[::-1]:
            placer(model, self._data, state)
            positions.append(self._data.geom_xpos[solid])
            rotations.append(self._data.geom_xmat[solid].reshape(-1, 3, 3))
        boxes, axes = model.geom_aabb[solid], np.array(rotations)
        self._centres = (positions + (axes @ boxes[:, :3, None])[..., 0]).reshape(-1, 3)
        self._reaches = (abs(axes) @ boxes[:, 3:, None]).reshape(-1, 3)
        starts = [self._data.xipos[each.body] for each in instances if each.is_object]
        heights = sorted(filter(np.isfinite, self._heights_below(starts)))
        self.height = heights[len(heights) // 2] if heights else 0.0
        """The surface's."""

    def gaps(self, places: Array, tallness: float) -> Array:
        """Measure from each x and y to the nearest thing that ever comes that near the surface."""
        bottoms = self._centres[:, 2] - self._reaches[:, 2] - self.height
        tops = bottoms + 2 * self._reaches[:, 2]
        low = (bottoms < tallness) & (tops > _LEVEL)
        x, y = (
            np.maximum(abs(places[:, [n]] - self._centres[low, n]) - self._reaches[low, n], 0)
            for n in (0, 1)
        )
        return np.asarray(np.sqrt((x * x + y * y).min(axis=1, initial=np.inf)))

    def supports(self, place: Array, radius: float) -> bool:
        """Whether the surface reaches all round an x and a y."""
        above = [(x, y, self.height + _LEVEL) for x, y in place + radius * _AROUND]
        return all(abs(height - self.height) < _LEVEL for height in self._heights_below(above))

    def _heights_below(self, points: list[Any]) -> list[float]:
        model, hit = self._model, np.zeros(1, np.int32)
        model.geom_group[:] = ~self._fixed
        heights = []
        for point in map(np.array, points):
            drop = mujoco.mj_ray(model, self._data, point, _DOWN, _ONLY_GROUP_0, True, -1, hit)
            heights.append(point[2] - drop if drop >= 0 else -np.inf)
        return heights
