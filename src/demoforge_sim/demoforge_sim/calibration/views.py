"""Picks the frames of a take in which the arms and the board are still, one for each pose."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import FrameStream
from demoforge_data.video.h264 import Size, opened
from demoforge_sim.calibration.arms import ArmMotion, ArmState
from demoforge_sim.calibration.board import Board, Grey, OtherBoardError

_MAX_VIEWS = 40

_SEARCH_EVERY_S = 0.3
_EARLIER_S = 0.1
# These three are shares of the image's width.
_STILL = 0.004
_SAME_POSE = 0.015
_SAME_PLACE = 0.0015


@dataclass(frozen=True, eq=False)
class BoardView:
    """The board in one pose before one camera."""

    camera: str
    take: str
    time_s: float
    span_s: tuple[float, float]
    """The first and the last time at which it was seen in that pose."""
    pixels: Array
    """Of each of the board's corners, or NaN."""
    arms: dict[str, ArmState]
    outlasts_a_move: bool = False
    """Whether an arm moved meanwhile, and so carries neither the board nor the camera."""

    @property
    def seen(self) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(self.pixels[:, 0]))


@dataclass(frozen=True)
class _Sighting:
    time_s: float
    pixels: Array
    sharpness: float


@dataclass
class ViewFinder:
    """Gathers one camera's views from any number of takes."""

    camera: str
    board: Board
    size: Size | None = None
    _views: list[BoardView] = field(default_factory=list)
    _counts: Counter[str] = field(default_factory=Counter)

    def search(self, take: str, video: Path, frames: FrameStream, motion: ArmMotion) -> None:
        poses: list[list[_Sighting]] = []
        for each in self._sightings(video, frames.rows(motion.is_still(frames.t)), frames):
            if poses and self._moved(poses[-1][0].pixels, each.pixels) < _SAME_POSE:
                poses[-1].append(each)
            else:
                poses.append([each])
        for sightings in poses:
            best, span_s = self._best(sightings), (sightings[0].time_s, sightings[-1].time_s)
            when = best.time_s, span_s
            arms = motion.states(best.time_s), motion.moves(*span_s)
            self._views.append(BoardView(self.camera, take, *when, best.pixels, *arms))

    def views(self) -> list[BoardView]:
        """Give the views in their order. Of very many, those that were held longest are kept.

        Raises:
            DemoforgeError: If there are none, with the reason.
        """
        if self._counts["other board"] > self._counts["board"]:
            raise DemoforgeError(
                f"the board that it sees does not have {self.board.squares} squares. Give the "
                "--squares and --square-mm that are printed under the board."
            )
        if not self._counts["searched"]:
            raise DemoforgeError(
                "the arm never pauses. Record again, and hold it still for a second in each pose."
            )
        if not self._counts["board"]:
            raise DemoforgeError(
                f"no board was found in {self._counts['searched']} frames in which the arm is "
                "still. Print one with `demoforge camera board`, and show it to the camera near "
                "enough to fill a third of the image's width, in focus and without glare."
            )
        if not self._views:
            raise DemoforgeError(
                "the board moves whenever it is seen. Hold it still for a second in each pose."
            )
        longest = sorted(self._views, key=lambda view: view.span_s[0] - view.span_s[1])[:_MAX_VIEWS]
        return [view for view in self._views if view in longest]

    def _sightings(
        self, video: Path, paused: FrameStream, frames: FrameStream
    ) -> Iterator[_Sighting]:
        rows, due_s = [], -np.inf
        for row, time_s in enumerate(paused.t):
            if time_s >= due_s:
                rows.append(row)
                due_s = time_s + _SEARCH_EVERY_S
        searched = paused.rows(np.array(rows, int))
        times = dict(zip(searched.index.astype(int).tolist(), searched.t.tolist(), strict=True))
        earlier_frames = frames.index[frames.latest(searched.t - _EARLIER_S)].astype(int).tolist()
        earlier = None
        for number, image in self._images(video, {*times, *earlier_frames}):
            if number in times and earlier is not None:
                pixels = self._find(image)
                if pixels is not None and _flow(image, earlier, pixels) < _STILL * image.shape[1]:
                    yield _Sighting(times[number], pixels, _sharpness(image, pixels))
            earlier = image

    def _images(self, video: Path, numbers: set[int]) -> Iterator[tuple[int, Grey]]:
        with opened(video) as (container, stream):
            size = Size(stream.width, stream.height)
            if self.size not in (None, size):
                raise DemoforgeError(
                    f"{video} is {size}, and an earlier take's is {self.size}. A calibration is "
                    "for one size, so choose the takes with --take."
                )
            self.size, stream.thread_type = size, "AUTO"
            for number, frame in enumerate(container.decode(stream)):
                if number in numbers:
                    yield number, np.ascontiguousarray(frame.to_ndarray(format="gray"))

    def _find(self, image: Grey) -> Array | None:
        self._counts["searched"] += 1
        try:
            pixels = self.board.find(image)
        except OtherBoardError:
            self._counts["other board"] += 1
            return None
        if pixels is not None:
            self._counts["board"] += 1
        return pixels

    def _moved(self, first: Array, second: Array) -> float:
        """Measure how far the shared corners have moved, as a share of the image's width."""
        assert self.size
        distances = np.linalg.norm(first - second, axis=1)
        shared = distances[~np.isnan(distances)]
        return float(np.median(shared)) / self.size.width if len(shared) else np.inf

    def _best(self, sightings: list[_Sighting]) -> _Sighting:
        """Choose the fullest and sharpest of those that show the board where it mostly was."""
        pixels = np.array([each.pixels for each in sightings])
        usual, ever_seen = pixels[0].copy(), np.isfinite(pixels).any(axis=(0, 2))
        usual[ever_seen] = np.nanmedian(pixels[:, ever_seen], axis=0)
        settled = [each for each in sightings if self._moved(usual, each.pixels) < _SAME_PLACE]
        return max(settled or sightings, key=lambda s: (np.isfinite(s.pixels).sum(), s.sharpness))


def _flow(image: Grey, other: Grey, pixels: Array) -> float:
    """Measure how many pixels away the corners are in another image."""
    start = pixels[~np.isnan(pixels[:, 0])].astype(np.float32)
    end, _, _ = cv2.calcOpticalFlowPyrLK(image, other, start, start.copy())
    return float(np.median(np.linalg.norm(end.reshape(-1, 2) - start, axis=1)))


def _sharpness(image: Grey, pixels: Array) -> float:
    left, top = np.maximum(np.nanmin(pixels, axis=0), 0).astype(int)
    right, bottom = np.nanmax(pixels, axis=0).astype(int) + 1
    return float(cv2.Laplacian(image[top:bottom, left:right], cv2.CV_32F).var())
