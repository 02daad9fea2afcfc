"""Refuses a model whose size shows that it was exported in another unit."""

from dataclasses import dataclass
from pathlib import Path

from demoforge_core.errors import ConfigError

_UNITS = {"millimetres": 0.001, "centimetres": 0.01, "inches": 0.0254}
_USUAL_SIZE_M = 0.015


@dataclass(frozen=True)
class SizeLimits:
    """The plausible length of a thing's longest side, in metres."""

    what: str
    least: float
    most: float
    scale: float = 1.0
    """The scale that the task already gives."""
    key: str = "scale: {:g}"
    """How the user would type another."""

    def check(self, origin: Path, size: float) -> None:
        if self.least <= size <= self.most:
            return
        unscaled = size / self.scale if size else 1.0
        fixes = {f"If it is in {unit}, give": factor for unit, factor in _UNITS.items()}
        fixes |= {"If it is in metres, give": 1.0, "Give": 1000.0}
        fitting = {w: f for w, f in fixes.items() if _USUAL_SIZE_M <= unscaled * f <= self.most}
        words, scale = next(iter(fitting.items()), ("Give", float(f"{0.1 / unscaled:.1g}")))
        span = f"from {self.least:g} to {self.most:g}" if self.least else f"up to {self.most:g}"
        raise ConfigError(
            f"{origin}: it is {size:.3g} m across, and {self.what} may be {span} m. "
            f"{words} `{self.key.format(scale)}`, which makes it {unscaled * scale:.3g} m."
        )


def object_limits(fixed: bool, scale: float) -> SizeLimits:
    if fixed:
        return SizeLimits("a fixed object", 0.002, 3.5, scale)
    return SizeLimits("a loose object", 0.002, 1.5, scale)
