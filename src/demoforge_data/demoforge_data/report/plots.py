"""The geometry of a plot. The page draws it as SVG, so its colours follow light and dark."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

CROWD = 150
"""With more dots than this, a plot draws them small."""

_WIDTH, _HEIGHT = 340, 210
_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 12, 8, 36
_TICKS = 7
_HEADING_PX = 11
# A value beyond this is damage, and would overflow the axis.
_LARGEST = 1e12


class Shape(NamedTuple):
    path: str
    """SVG path data."""
    style: str
    """CSS classes."""
    label: str = ""
    opacity: float | None = None


@dataclass(frozen=True)
class PlotAxis:
    label: str
    low: float
    high: float
    whole: bool = False
    """Whether only whole numbers make sense."""

    @classmethod
    def around(
        cls, label: str, values: Iterable[ArrayLike], least_span: float = 1e-3, whole: bool = False
    ) -> "PlotAxis":
        """Make an axis around the values, with a margin except below a lowest value of zero."""
        every = np.concatenate([np.zeros(0), *(np.ravel(each) for each in values)])
        every = every[np.abs(every) < _LARGEST]
        low, high = (float(every.min()), float(every.max())) if len(every) else (0.0, 1.0)
        span = max(high - low, least_span, abs(high) * 1e-6)
        margin = (span * 1.12 - (high - low)) / 2
        if low == 0:
            return cls(label, 0, span * 1.06, whole)
        return cls(label, low - margin, high + margin, whole)

    def ticks(self) -> list[tuple[float, str]]:
        rough = max((self.high - self.low) / _TICKS, 1 if self.whole else 0)
        power = 10 ** math.floor(math.log10(rough))
        step = next(n * power for n in (1, 2, 5, 10) if n * power >= rough)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(n * step, f"{n * step:.6g}") for n in counts]

    def spanning(self, span: float) -> "PlotAxis":
        middle = (self.low + self.high) / 2
        return PlotAxis(self.label, middle - span / 2, middle + span / 2)


@dataclass
class Plot:
    title: str
    x: PlotAxis
    y: PlotAxis
    caption: str = ""
    height: int = _HEIGHT
    shapes: list[Shape] = field(default_factory=list)

    width, left, right, top = _WIDTH, _LEFT, _WIDTH - _RIGHT, _TOP

    @classmethod
    def to_scale(cls, title: str, x: PlotAxis, y: PlotAxis) -> "Plot":
        """Make a plot on which a metre is as long on either axis."""
        across, height = _WIDTH - _LEFT - _RIGHT, _HEIGHT + 70
        up = height - _TOP - _BOTTOM
        each = max((x.high - x.low) / across, (y.high - y.low) / up)
        return cls(title, x.spanning(each * across), y.spanning(each * up), height=height)

    @property
    def bottom(self) -> int:
        return self.height - _BOTTOM

    def across(self, x: float) -> float:
        share = (x - self.x.low) / (self.x.high - self.x.low)
        return round(self.left + share * (self.right - self.left), 1)

    def down(self, y: float) -> float:
        share = (y - self.y.low) / (self.y.high - self.y.low)
        return round(self.bottom - share * (self.bottom - self.top), 1)

    def line(self, xs: ArrayLike, ys: ArrayLike, style: str, label: str = "") -> None:
        """Draw a line, which breaks where a value is missing."""
        steps, pen = [], "M"
        for x, y in zip(np.ravel(xs).tolist(), np.ravel(ys).tolist(), strict=True):
            if _drawable(x, y):
                steps.append(f"{pen}{self.across(x):g} {self.down(y):g}")
            pen = " " if _drawable(x, y) else "M"
        self.shapes.append(Shape("".join(steps), f"line {style}", label))

    def dot(self, x: float, y: float, style: str, label: str, heading: float | None = None) -> None:
        if not _drawable(x, y):
            return
        start = f"M{self.across(x):g} {self.down(y):g}"
        if heading is not None:
            dx, dy = _HEADING_PX * math.cos(heading), -_HEADING_PX * math.sin(heading)
            self.shapes.append(Shape(f"{start}l{dx:.1f} {dy:.1f}", f"heading {style}"))
        self.shapes.append(Shape(f"{start}h0", f"dot {style}", label))

    def box(
        self,
        xs: Sequence[float],
        ys: Sequence[float],
        style: str,
        label: str = "",
        opacity: float | None = None,
    ) -> None:
        if _drawable(*xs, *ys):
            (a, b), (c, d) = map(self.across, xs), map(self.down, ys)
            self.shapes.append(Shape(f"M{a:g} {c:g}H{b:g}V{d:g}H{a:g}z", style, label, opacity))


def histogram(title: str, x: PlotAxis, edges: Sequence[float], counts: Sequence[int]) -> Plot:
    plot = Plot(title, x, PlotAxis.around("takes", [0, *counts], 1, whole=True))
    for low, high, count in zip(edges, edges[1:], counts, strict=False):
        if count:
            plot.box((low, high), (0, count), "bar", f"{count} from {low:.3g} to {high:.3g}")
    return plot


def _drawable(*values: float) -> bool:
    return all(abs(value) < _LARGEST for value in values)
