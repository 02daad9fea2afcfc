"""Time series, as a take holds them. Every array has one row for each entry of `t`."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoforge_core.geometry.pose_arrays import continuous, unflatten_all
from demoforge_core.geometry.poses import Array


@dataclass(frozen=True)
class Stream:
    t: Array
    """Seconds since the take's start."""

    def __len__(self) -> int:
        return len(self.t)

    def rows(self, index: Any) -> Self:
        """Select rows by a slice, a mask or an array of row numbers."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        selected = {name: a[index] for name, a in arrays.items() if isinstance(a, np.ndarray)}
        return replace(self, **selected)

    def latest(self, times: ArrayLike) -> NDArray[np.intp]:
        """Find the last row that is not after each time, or else the first row."""
        # Grids of different rates meet only to within rounding.
        return np.maximum(np.searchsorted(self.t, np.add(times, 1e-9), side="right") - 1, 0)

    def following(self, times: ArrayLike) -> NDArray[np.intp]:
        """Find the first row that is not before each time, or else the last row."""
        return np.minimum(np.searchsorted(self.t, np.subtract(times, 1e-9)), len(self) - 1)

    def nearest(self, times: ArrayLike) -> NDArray[np.intp]:
        return np.asarray(np.searchsorted((self.t[1:] + self.t[:-1]) / 2, times))

    def held_at(self, times: Array) -> Self:
        """Resample a stream at other times, holding each value until the next."""
        return replace(self.rows(self.latest(times)), t=times)


@dataclass(frozen=True)
class JointStream(Stream):
    position: Array
    velocity: Array | None = None
    effort: Array | None = None
    stamp: Array | None = None
    """Unix seconds."""


@dataclass(frozen=True)
class VectorStream(Stream):
    """A series of flat poses, or of wrenches."""

    values: Array
    stamp: Array | None = None

    def poses_at(self, times: ArrayLike) -> Array:
        """Interpolate a stream of flat poses, giving a 4x4 pose for each time."""
        return unflatten_all(interpolate(times, self.t, continuous(self.values)))


@dataclass(frozen=True)
class GripperStream(Stream):
    command: Array | None = None
    position: Array | None = None
    trigger: Array | None = None
    """The leader's."""
    finger_commands: Array | None = None
    finger_positions: Array | None = None


@dataclass(frozen=True)
class Channel(Stream):
    """Any other signal, with a name for each column."""

    values: Array
    names: tuple[str, ...]


@dataclass(frozen=True)
class ControlStream(Stream):
    """The controller's reports, and in simulation the task's success rule."""

    engaged: Array
    mode: Array
    pos_scale: Array
    sigma_min: Array
    gamma: Array
    ls_scale: Array
    success: Array | None = None
    sim_time: Array | None = None
    tick: Array | None = None
    driver: Array | None = None
    """In a live rollout: 0 for nobody, 1 for the operator and 2 for the policy."""


@dataclass(frozen=True)
class StateStream(Stream):
    sim_time: Array
    tick: Array
    qpos: Array
    qvel: Array
    ctrl: Array


@dataclass(frozen=True)
class ServoStream(Stream):
    """Each target that a simulated servo took, before the step from `tick`."""

    tick: Array
    duration_ticks: Array
    position: Array
    gripper: Array
    fingers: Array | None = None


@dataclass(frozen=True)
class FrameStream(Stream):
    """The frames of one camera's video."""

    index: Array
    stamp: Array | None = None


def interpolate(times: ArrayLike, t: Array, rows: Array) -> Array:
    """Interpolate each column linearly. Outside `t`, the first or the last row is held."""
    return np.column_stack([np.interp(np.asarray(times), t, column) for column in rows.T])


def true_runs(marks: ArrayLike) -> list[tuple[int, int]]:
    """Give the first row of each run of marks, and the row after its last."""
    edges = np.flatnonzero(np.diff(np.asarray(marks, bool), prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def frame_times(duration_s: float, rate_hz: float) -> Array:
    """Make an exact grid of times from zero that does not pass `duration_s`."""
    return np.arange(int(duration_s * rate_hz + 1e-6) + 1) / rate_hz
