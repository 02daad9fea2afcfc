"""Refuses an object whose size shows that it is in another unit."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array, rotation_from_rpy
from demoforge_core.task.objects import ObjectDescription, ObjectPart

_UNITS = {"millimetres": 0.001, "centimetres": 0.01, "inches": 0.0254}
_USUAL_SIZE_M = 0.015
_LARGEST_FIXED_M = 3.5


@dataclass(frozen=True)
class SizeLimits:
    """The plausible length of a thing's longest side, in metres."""

    what: str
    least: float
    most: float
    scale: float = 1.0
    """The scale that the task already gives."""
    key: str = "`scale: {:g}`"
    """How the user would type another."""

    def check(self, origin: Path | str, size: float) -> None:
        if self.least <= size <= self.most:
            return
        unscaled = size / self.scale if size else 1.0
        fixes = {f"If it is in {unit}, give": factor for unit, factor in _UNITS.items()}
        fixes |= {"If it is in metres, give": 1.0, "Give": 1000.0}
        fitting = {w: f for w, f in fixes.items() if _USUAL_SIZE_M <= unscaled * f <= self.most}
        words, scale = next(iter(fitting.items()), ("Give", float(f"{0.1 / unscaled:.1g}")))
        span = f"from {self.least:g} to {self.most:g}" if self.least else f"up to {self.most:g}"
        other = " Or give `fixed: true`." if self.most < size <= _LARGEST_FIXED_M else ""
        raise ConfigError(
            f"{origin}: it is {size:.3g} m across, and {self.what} may be {span} m. "
            f"{words} {self.key.format(scale)}, which makes it {unscaled * scale:.3g} m.{other}"
        )


def object_limits(fixed: bool, scale: float) -> SizeLimits:
    if fixed:
        return SizeLimits("a fixed object", 0.002, _LARGEST_FIXED_M, scale)
    return SizeLimits("a loose object", 0.002, 1.5, scale)


def check_parts(described: ObjectDescription) -> None:
    """Refuse an object whose shapes are typed in another unit. A mesh is checked by its file."""
    shapes = [part for part in described.parts if part.solid and not part.file]
    if not shapes:
        return
    middles = np.array([part.position for part in shapes])
    reaches = np.array([_reach(part) for part in shapes])
    size = float(((middles + reaches).max(axis=0) - (middles - reaches).min(axis=0)).max())
    limits = replace(object_limits(described.fixed, 1), key="each size and position times {:g}")
    if any(part.file for part in described.parts):
        limits = replace(limits, least=0)
    limits.check("parts", size)


def _reach(part: ObjectPart) -> Array:
    """Measure how far a shape goes from its middle, along each of the object's axes."""
    turn = rotation_from_rpy(*part.rpy)
    if part.shape == "box":
        return np.asarray(abs(turn) @ part.size)
    if part.shape in ("sphere", "ellipsoid"):
        return np.asarray(np.linalg.norm(turn * part.size, axis=1))
    *_, radius, half_length = part.size
    across = 1 if part.shape == "capsule" else np.linalg.norm(turn[:, :2], axis=1)
    return np.asarray(abs(turn[:, 2]) * half_length + across * radius)
