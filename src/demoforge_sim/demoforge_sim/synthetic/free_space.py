"""Where things can be put down on a take's table or floor without touching anything."""

import math
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_sim.rendering.renderer import Placer
from demoforge_sim.synthetic.instances import FIXTURE, FLOOR, Instance

_DOWN = np.array([0.0, 0.0, -1.0])
_ONLY_GROUP_0 = np.array([1, 0, 0, 0, 0, 0], np.uint8)
_AROUND = np.array([(-1, -1, 0), (-1, 1, 0), (1, -1, 0), (1, 1, 0)])
_LEVEL = 0.002
"""Heights within that many metres are one surface."""
_STILL = 1e-4
"""A box that moves by fewer metres stands still."""


class FreeSpace:
    """The surface that a take's objects start on, and what comes near it.

    Call `follow` first.

    Args:
        shown: Marks the geoms of the scene itself that are drawn.
    """

    def __init__(
        self, model: Any, placer: Placer, instances: list[Instance], shown: NDArray[np.bool_]
    ) -> None:
        self._model, self._placer, self._data = model, placer, mujoco.MjData(model)
        self._fixed = np.zeros(model.ngeom, bool)
        for instance in instances:
            self._fixed[instance.geoms] = (
                instance.kind in (FLOOR, FIXTURE) and not instance.is_object
            )
        self._fixed &= shown
        self._solid = np.flatnonzero(shown & (model.geom_type != int(mujoco.mjtGeom.mjGEOM_PLANE)))
        self._objects = [each.body for each in instances if each.is_object]

    def follow(self, tour: Array) -> None:
        """Take up a take, which is given as some of its states."""
        model, data = self._model, self._data
        positions, rotations = [], []
        for state in tour[::-1]:
            self._placer(model, data, state)
            positions.append(data.geom_xpos.take(self._solid, axis=0))
            rotations.append(data.geom_xmat.take(self._solid, axis=0))
        # By coordinate, then by state and geom: NumPy is slow along a short last axis.
        axes = np.transpose(rotations, (2, 0, 1)).copy().reshape(3, 3, len(tour), -1)
        middles, halves = model.geom_aabb[self._solid].T.reshape(2, 3, 1, -1)
        centres = np.transpose(positions, (2, 0, 1)) + (axes * middles).sum(axis=1)
        reaches = (abs(axes) * halves).sum(axis=1)
        boxes = np.array([centres - reaches, centres + reaches], np.float32)
        # What stands still counts once.
        is_new = abs(boxes - boxes[:, :, :1]).max(axis=(0, 1)) > _STILL
        is_new[0] = True
        self._lows, self._highs = boxes[:, :, is_new]
        self.starts: Array = data.xipos[self._objects]
        """Where each object is at first."""
        heights = sorted(filter(math.isfinite, self._heights_below(self.starts)))
        self.height = heights[len(heights) // 2] if heights else 0.0
        """The surface's."""

    def gaps(self, places: Array, tallness: float) -> Array:
        """Measure from each x and y to the nearest thing that ever comes that near the surface."""
        near = (self._lows[2] < self.height + tallness) & (self._highs[2] > self.height + _LEVEL)
        lows, highs = self._lows[:2, None, near].copy(), self._highs[:2, None, near].copy()
        points = np.ascontiguousarray(places.T[..., None], np.float32)
        x, y = np.maximum(np.maximum(lows - points, points - highs), 0)
        return np.asarray(np.sqrt((x * x + y * y).min(axis=1, initial=np.inf)), float)

    def supports(self, place: Array, radius: float) -> bool:
        """Whether the surface reaches all round an x and a y."""
        above = np.array([*place, self.height + _LEVEL]) + radius * _AROUND
        return all(abs(height - self.height) < _LEVEL for height in self._heights_below(above))

    def _heights_below(self, points: Array) -> Iterator[float]:
        model = self._model
        model.geom_group[:] = ~self._fixed
        for point in points:
            drop = mujoco.mj_ray(model, self._data, point, _DOWN, _ONLY_GROUP_0, True, -1, None)
            yield point[2] - drop if drop >= 0 else -math.inf
