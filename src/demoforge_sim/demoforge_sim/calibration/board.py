"""The ChArUco board: its corners, its image, and finding it in a camera's image."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array

Grey = NDArray[np.uint8]
"""An image of rows and columns."""

MIN_CORNERS = 8

_MARKER_SHARE = 0.7
"""Of a square's side."""
_SQUARES_A_SIDE = range(4, 21)
_MARKERS_OF_A_BOARD = 8
_UNTIL_SETTLED = (cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 40, 0.005)


class OtherBoardError(DemoforgeError):
    """An image has a board's markers, but not where this board has them."""


@dataclass(frozen=True)
class Board:
    """Its frame is at its middle, with x to the right, y down the print and z into it."""

    columns: int
    rows: int
    square_mm: float

    @classmethod
    def parse(cls, squares: str, square_mm: float) -> Self:
        match = re.fullmatch(r"\s*(\d{1,3})\s*[xX\u00d7]\s*(\d{1,3})\s*", squares)
        if not match or any(int(side) not in _SQUARES_A_SIDE for side in match.groups()):
            raise DemoforgeError(
                f"--squares {squares!r}: give the squares across and down, each from "
                f"{_SQUARES_A_SIDE[0]} to {_SQUARES_A_SIDE[-1]}, such as 8x6."
            )
        return cls(int(match[1]), int(match[2]), square_mm)

    @property
    def squares(self) -> str:
        return f"{self.columns}x{self.rows}"

    @property
    def size(self) -> Array:
        """The width and height of the pattern, in metres."""
        return np.array([side * self.square_mm / 1000 for side in (self.columns, self.rows)])

    @cached_property
    def corners(self) -> Array:
        """The points where four squares meet, in metres."""
        points = np.asarray(self._pattern.getChessboardCorners(), float) * self.square_mm / 1000
        return np.asarray(points - points.mean(axis=0))

    def image(self, square_px: int) -> Grey:
        size = self.columns * square_px, self.rows * square_px
        return np.asarray(self._pattern.generateImage(size), np.uint8)

    def find(self, image: Grey) -> Array | None:
        """Give the pixel of each corner, or NaN where it is hidden. None if too few are seen.

        Raises:
            OtherBoardError: If the markers are those of a board with other squares.
        """
        found, numbers, markers, marker_numbers = self._detector.detectBoard(image)
        if numbers is None or len(numbers) < MIN_CORNERS:
            if len(markers) >= _MARKERS_OF_A_BOARD and not self._has(markers, marker_numbers):
                raise OtherBoardError(f"its markers are not those of a {self.squares} board")
            return None
        if self._pattern.checkCharucoCornersCollinear(numbers):
            return None
        # OpenCV's releases differ by half a pixel in what the detector gives, but not in this.
        side = np.median([cv2.arcLength(marker, True) / 4 for marker in markers]) / _MARKER_SHARE
        reach = int(np.clip(round(side * (1 - _MARKER_SHARE) / 2), 3, 12))
        found = cv2.cornerSubPix(image, found, (reach, reach), (-1, -1), _UNTIL_SETTLED)
        pixels = np.full((len(self.corners), 2), np.nan)
        pixels[numbers.ravel()] = found.reshape(-1, 2)
        return pixels

    def _has(self, markers: Any, numbers: Any) -> bool:
        """Whether most of the markers lie as they do on this board."""
        printed = np.mean(self._pattern.getObjPoints(), axis=1)[:, :2]
        is_ours = numbers.ravel() < len(printed)
        if is_ours.sum() < _MARKERS_OF_A_BOARD:
            return False
        seen = np.reshape(markers, (-1, 4, 2)).mean(axis=1)[is_ours]
        _, fits = cv2.findHomography(seen, printed[numbers.ravel()[is_ours]], cv2.RANSAC, 0.3)
        return bool(fits is not None and fits.mean() > 0.8)

    @cached_property
    def _pattern(self) -> Any:
        markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_250)
        return cv2.aruco.CharucoBoard((self.columns, self.rows), 1.0, _MARKER_SHARE, markers)

    @cached_property
    def _detector(self) -> Any:
        return cv2.aruco.CharucoDetector(self._pattern)
