"""Exact statistics over every row and every pixel, without holding them."""

from collections.abc import Iterable
from typing import IO

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_data.video.h264 import Image

Histogram = NDArray[np.int64]
"""How often each of the 256 levels occurs, for red, green and blue."""

NAMES = ("min", "q01", "q10", "q50", "q90", "q99", "max", "mean", "std")
"""The rows of a summary."""

_QUANTILES = np.array([0, 0.01, 0.1, 0.5, 0.9, 0.99, 1])
_BLOCK_BYTES = 2**22


def summarize(rows: Array) -> Array:
    return np.vstack([np.quantile(rows, _QUANTILES, axis=0), rows.mean(axis=0), rows.std(axis=0)])


class RowPool:
    """Gathers rows in a file for their statistics, with only a few columns ever in memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._width, self._rows = file, 0, 0

    def add(self, rows: Array) -> None:
        self._file.write(rows.tobytes())
        self._width, self._rows = rows.shape[1], self._rows + len(rows)

    def summarize(self) -> Array:
        count = max(_BLOCK_BYTES // (8 * self._rows), 1)
        firsts = range(0, self._width, count)
        return np.hstack([summarize(self._columns(first, first + count)) for first in firsts])

    def _columns(self, first: int, end: int) -> Array:
        columns = np.empty((self._rows, min(end, self._width) - first), order="F")
        row_bytes = 8 * self._width
        step = max(_BLOCK_BYTES // row_bytes, 1)
        self._file.seek(0)
        for row in range(0, self._rows, step):
            block = np.frombuffer(self._file.read(step * row_bytes)).reshape(-1, self._width)
            columns[row : row + step] = block[:, first:end]
        return columns


def histogram(images: Iterable[Image]) -> Histogram:
    counts = np.zeros(3 * 256, np.int64)
    for image in images:
        counts += PIL.Image.fromarray(image).histogram()
    return counts.reshape(3, 256)


def summarize_pixels(counts: Histogram) -> Array:
    """Compute from a histogram what `summarize` gives for pixels from 0 to 1."""
    levels, columns = np.arange(256) / 255, []
    for channel in counts:
        below = np.cumsum(channel)
        ranks = _QUANTILES * (below[-1] - 1)
        low, high = (
            levels[np.searchsorted(below, rank, side="right")]
            for rank in (np.floor(ranks), np.ceil(ranks))
        )
        mean = np.average(levels, weights=channel)
        deviation = np.sqrt(np.average((levels - mean) ** 2, weights=channel))
        columns.append([*(low + (high - low) * (ranks % 1)), mean, deviation])
    return np.array(columns).T
