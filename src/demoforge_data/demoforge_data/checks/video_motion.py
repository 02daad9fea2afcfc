"""Compares when a video's image changes with when the robot moves."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import FrameStream
from demoforge_data.checks.causes import Cause
from demoforge_data.checks.findings import CheckedTake, Issue, Skipped
from demoforge_data.checks.images import FrameSample
from demoforge_data.take.motion import position_track
from demoforge_data.take.vectors.layout import FRAMES

_MAX_SHIFT_S = 2.0
_SHIFT_STEP_S = 1 / 30
_MIN_SECONDS = 4.0
_MAX_SECONDS = 3600
_MAX_SAMPLES = 3600
_SENSOR_NOISE = 3
"""Of 255."""
_CLEAR = 0.4
"""The least correlation that says anything."""
# Another timing is believed if its gain in Fisher's z, times the root of the seconds, is this much.
# A short take needs a greater gain, since chance gives it more.
_BETTER = 0.95
# A gripper's whole travel counts as this many radians.
_GRIPPER_WEIGHT = 0.3
_TREND_S = 2.0


@dataclass(frozen=True)
class _Timing:
    """The correlations of the image's change with the robot's speed."""

    by_arm: dict[str, float]
    as_stamped: float
    shifted: float
    late_s: float
    backwards: float

    @property
    def best(self) -> float:
        return max(self.as_stamped, self.shifted, self.backwards)


class VideoMotion:
    """The robot's motion in one take, as distances travelled, to hold each video against."""

    def __init__(self, checked: CheckedTake) -> None:
        self._checked, (start_s, end_s) = checked, checked.window
        self._t = np.arange(start_s, min(start_s + _MAX_SECONDS, end_s), _SHIFT_STEP_S)
        self._travel: dict[tuple[str, str], Array] = {}
        for name, arm in checked.take.arms.items() if len(self._t) and checked.take.cameras else ():
            gripper, closing = arm.gripper, np.zeros_like(self._t)
            if gripper and gripper.position is not None and np.ptp(gripper.position) <= 2:
                closing = _GRIPPER_WEIGHT * self._travelled(gripper.t, gripper.position[:, None])
            if track := position_track(arm):
                self._travel[name, "joints"] = self._travelled(*track) + closing
            if arm.tcp:
                self._travel[name, "tool"] = self._travelled(arm.tcp.t, arm.tcp.values[:, :3])
        if len(checked.take.arms) > 1:
            for part in {part for _, part in self._travel}:
                each = [travel for (_, its), travel in self._travel.items() if its == part]
                self._travel["", part] = np.sum(each, axis=0)
        self.correlations: dict[str, dict[str, float]] = {}
        """By camera that has been checked, and by arm."""

    def check(
        self,
        camera: str,
        stream: str,
        frames: FrameStream,
        samples: Sequence[FrameSample],
        every_frame: Callable[[], Iterable[FrameSample]],
    ) -> Iterator[Issue | Skipped]:
        """Look at a few frames a second, and at `every_frame` if those raise a doubt."""
        moves = [travel[-1] > self._checked.limits.min_motion for travel in self._travel.values()]
        if not any(moves) or not (timing := self._timing(frames, samples)):
            yield Skipped("video_motion", "the robot moves too little, or too briefly")
            return
        self.correlations[camera] = timing.by_arm
        limit_s, other = self._checked.limits.max_video_shift_s, timing.backwards
        if abs(timing.late_s) > limit_s / 2:
            other = max(other, timing.shifted)
        if other > timing.as_stamped or timing.as_stamped < _CLEAR / 2:
            timing = self._timing(frames, every_frame(), closely=True) or timing
        best, issue = timing.best, Issue("", stream, float(frames.t[0]), check="video_motion")
        gain = np.ptp(np.arctanh(np.clip([timing.as_stamped, best], 0, 0.99)))
        if best < _CLEAR:
            yield Skipped("video_motion", f"{camera} does not show the robot's motion clearly")
        elif gain * np.sqrt(np.ptp(frames.t)) < _BETTER:
            return
        elif best == timing.backwards:
            message = "it looks played backwards: only then does it move when the robot does"
            yield replace(issue, message=message, cause=Cause.BACKWARDS)
        elif abs(timing.late_s) > limit_s:
            yield replace(
                issue, message=self._shift(camera, frames, timing), cause=Cause.TIME_SHIFT
            )

    def _shift(self, camera: str, frames: FrameStream, timing: _Timing) -> str:
        group, seconds = camera + FRAMES, abs(timing.late_s)
        count = round(seconds * (len(frames) - 1) / np.ptp(frames.t))
        shift_s = self._checked.marks.shifts_s.get(group, 0.0) - timing.late_s
        return (
            f"it looks shifted by {count} frames: it shows the robot's motion {seconds:.2f} s "
            f"{'late' if timing.late_s > 0 else 'early'}; "
            f"`dataset mark --shift {group}={shift_s:.3f}` undoes that"
        )

    def _travelled(self, t: Array, values: Array) -> Array:
        path = np.array([np.interp(self._t, t, column) for column in np.nan_to_num(values.T)])
        return np.cumsum(np.linalg.norm(np.diff(path, prepend=path[:, :1]), axis=0), dtype=float)

    def _timing(
        self, frames: FrameStream, samples: Iterable[FrameSample], closely: bool = False
    ) -> _Timing | None:
        numbers: list[int] = []
        changes, last = [], None
        for number, image in samples:
            if frames.index[0] <= number <= frames.index[-1] and len(numbers) < _MAX_SAMPLES:
                numbers.append(number)
                changes.append(0.0 if last is None else _change(image, last))
                last = image
        t = np.interp(numbers, frames.index, frames.t)
        if len(t) < 8 or not np.ptp(t) >= _MIN_SECONDS:
            return None
        # A wrist camera's image changes more as things come near, which hides its starts and stops.
        trend = round(_TREND_S * len(t) / np.ptp(t)) if closely else 0
        return self._correlate(frames, t, np.array(changes[1:]), trend)

    def _correlate(self, frames: FrameStream, t: Array, changes: Array, trend: int) -> _Timing:
        reach = round(min(_MAX_SHIFT_S, np.ptp(t) / 4) / _SHIFT_STEP_S)
        shifts = _SHIFT_STEP_S * np.arange(-reach, reach + 1)
        mirrored = frames.t[0] + frames.t[-1] - t
        times, change = np.vstack([t - shifts[:, None], mirrored]), _levelled(changes, trend)
        scores = {
            key: _levelled(np.abs(np.diff(np.interp(times, self._t, travel))), trend) @ change
            for key, travel in self._travel.items()
        }
        by_arm: dict[str, float] = {}
        for (arm, _), score in scores.items():
            by_arm[arm] = max(by_arm.get(arm, 0.0), float(score[reach]))
        *shifted, backwards = np.max(list(scores.values()), axis=0).tolist()
        late_s = float(shifts[np.argmax(shifted)])
        return _Timing(by_arm, shifted[reach], max(shifted), late_s, backwards)


def _change(image: NDArray[np.int16], last: NDArray[np.int16]) -> float:
    return float((np.abs(image - last) - _SENSOR_NOISE).clip(0).mean())


def _levelled(rows: Array, trend: int) -> Array:
    """Scale rows so that a product is a correlation. The root keeps a few peaks from ruling it.

    Args:
        trend: If not 0, the product is the mean of that correlation and of another, from which a
            moving mean of this length is taken out. Either alone is fooled by some motions.
    """
    roots = np.sqrt(rows)
    if not (half := trend // 2):
        return _standardised(roots)
    padded = np.pad(roots, [*[(0, 0)] * (roots.ndim - 1), (half, half)], mode="edge")
    quick = roots - sliding_window_view(padded, 2 * half + 1, axis=-1).mean(axis=-1)
    return np.asarray(np.hstack([_standardised(roots), _standardised(quick)]) / np.sqrt(2))


def _standardised(rows: Array) -> Array:
    centred = rows - rows.mean(axis=-1, keepdims=True)
    return np.asarray(centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-12))
