"""Where the objects began, and how much of their layout that covers."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from demoforge_core.geometry.poses import Array, unflatten, wrap, yaw_of
from demoforge_core.streams.documents import SceneDocument
from demoforge_core.task.layouts import Placement
from demoforge_data.stats.moments import Spread

CELLS_A_SIDE = 4
YAW_SECTORS = 8
# An object is dropped, and may roll a little.
_SETTLING_M = 0.01
_SETTLING_RAD = 0.1
_ABSURD = 1e6


@dataclass(frozen=True)
class Start:
    """An object's first recorded pose. A scene's stored layout can be stale; this cannot."""

    x: float
    y: float
    yaw: float

    @classmethod
    def of(cls, flat_pose: Array) -> "Start | None":
        if not np.isfinite(flat_pose).all():
            return None
        return cls(float(flat_pose[0]), float(flat_pose[1]), yaw_of(unflatten(flat_pose)))


@dataclass(frozen=True)
class Region:
    """Where a layout may put an object."""

    centre: tuple[float, float]
    spread: tuple[float, float]
    yaw: float
    yaw_spread: float

    @classmethod
    def of(cls, scene: SceneDocument | None, name: str) -> "Region | None":
        """Read an object's region from a scene, or None if it has none, as another recorder's."""
        with suppress(LookupError, TypeError, ValueError):
            if scene:
                stored = scene.task["layouts"][scene.layout][name]
                return cls.placed(Placement.model_validate(stored))
        return None

    @classmethod
    def placed(cls, p: Placement) -> "Region | None":
        if p.centre is None or p.support:
            return None
        sane = max(map(abs, (*p.centre, *p.spread, p.yaw))) < _ABSURD
        return cls(p.centre, p.spread, p.yaw, min(p.yaw_spread, math.pi)) if sane else None


@dataclass(frozen=True)
class Grid:
    cells: int
    visited: int
    counts: list[list[int]]
    """The takes in each cell, by its place along x and then y. For yaw there is one column."""
    outside: int

    @classmethod
    def of(cls, offsets: Array, spreads: Sequence[float], cells: int, slack: float) -> "Grid":
        """Count the `offsets`, of two columns, by cell. A side with no spread is one cell."""
        inside = (np.abs(offsets) <= np.add(spreads, slack)).all(axis=1)
        edges = [np.linspace(-s, s, cells + 1) if s > 1e-9 else np.array([-1, 1]) for s in spreads]
        x, y = np.clip(offsets[inside], np.negative(spreads), spreads).T
        counts = np.histogram2d(x, y, edges)[0].astype(int)
        return cls(
            counts.size, int(np.count_nonzero(counts)), counts.tolist(), int((~inside).sum())
        )


@dataclass(frozen=True)
class Coverage:
    """Where one object began in one layout."""

    layout: str
    object: str
    takes: int
    x: Spread | None
    y: Spread | None
    yaw: Spread | None
    region: Region | None
    position_cells: Grid | None
    yaw_sectors: Grid | None

    @classmethod
    def of(
        cls, layout: str, name: str, region: Region | None, starts: Sequence[Start]
    ) -> "Coverage":
        poses = np.array([(start.x, start.y, start.yaw) for start in starts])
        x, y, yaw = map(Spread.of, poses.T.tolist())
        cells = sectors = None
        if region:
            cells = Grid.of(poses[:, :2] - region.centre, region.spread, CELLS_A_SIDE, _SETTLING_M)
            turns = np.column_stack([wrap(poses[:, 2] - region.yaw), np.zeros(len(poses))])
            sectors = Grid.of(turns, (region.yaw_spread, 0), YAW_SECTORS, _SETTLING_RAD)
        return cls(layout, name, len(starts), x, y, yaw, region, cells, sectors)
