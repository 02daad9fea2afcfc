"""When an episode's rows are, and which frames they show."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import FrameStream, Stream, frame_times
from demoforge_data.features.signals import period_s

Rows = NDArray[np.intp]

_ROUNDING_S = 1e-9
_MAX_ROWS = 10_000_000


def align(
    observed: Sequence[Stream],
    commands: Sequence[Stream],
    cameras: Mapping[str, FrameStream],
    rate_hz: float,
) -> tuple[Array, dict[str, Rows]]:
    """Choose the time of each row, and its row in each camera's stream.

    Every stream has a sample by then, its frames have been taken, and a command is still to come.
    """
    seen = [*observed, *cameras.values()]
    start_s = max(*(s.t[0] for s in seen), *(s.t[0] - 1 / rate_hz for s in commands))
    last_command_s = min(stream.t[-1] for stream in commands)
    end_s = min(last_command_s, *(s.t[-1] + period_s(s) / 2 for s in seen))
    if first := next(iter(cameras.values()), None):
        start_s = max(start_s, first.t[first.following(start_s)])
    if not 0 <= (end_s - start_s) * rate_hz < _MAX_ROWS:
        raise DemoforgeError(
            f"its streams have from {start_s:.6g} s to {end_s:.6g} s in common, "
            "which makes no episode. Leave it out."
        )
    grid = start_s + frame_times(end_s - start_s, rate_hz)
    rows = {name: _frame_rows(frames, grid, rate_hz) for name, frames in cameras.items()}
    t = np.max([grid, *(cameras[name].t[shown] for name, shown in rows.items())], axis=0)
    kept = t <= last_command_s + _ROUNDING_S
    if not kept.any():
        raise DemoforgeError("it has no command after its first frames. Leave it out.")
    return t[kept], {name: shown[kept] for name, shown in rows.items()}


def active_rows(values: Array, tolerance: float, margin_rows: int) -> slice:
    """Select the rows from the first motion to the last, or all of them if nothing moves."""
    left, pending = (np.flatnonzero((abs(values - values[i]) > tolerance).any(1)) for i in (0, -1))
    if not (len(left) and len(pending)):
        return slice(None)
    first, last = sorted((left[0] - 1, pending[-1] + 1))
    return slice(max(first - margin_rows, 0), last + 1 + margin_rows)


def _frame_rows(frames: FrameStream, grid: Array, rate_hz: float) -> Rows:
    """Pick each row's frame: each once if the camera keeps the rate, or else the latest."""
    for first in (frames.latest(grid[0]), frames.following(grid[0])):
        run = first + np.arange(len(grid))
        if run[-1] < len(frames) and abs(frames.t[run] - grid).max() < 0.99 / rate_hz:
            return np.asarray(run)
    return frames.latest(grid)
