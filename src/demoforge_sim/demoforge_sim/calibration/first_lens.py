"""A first estimate of a camera's lens, and of the board's pose in each of its views."""

from collections.abc import Sequence

import cv2
import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.distortion import PLUMB_BOB, Distortion
from demoforge_core.geometry.poses import Pose, make_pose, rotation_matrix
from demoforge_data.video.h264 import Size
from demoforge_sim.calibration.board import Board
from demoforge_sim.calibration.views import BoardView
from demoforge_sim.rendering.lens import Lens, Pinhole

_MIN_VIEWS = 5
_MIN_TILT_DEG = 15
_SIMPLE_LENS = (
    cv2.CALIB_USE_INTRINSIC_GUESS
    | cv2.CALIB_FIX_PRINCIPAL_POINT
    | cv2.CALIB_FIX_ASPECT_RATIO
    | cv2.CALIB_ZERO_TANGENT_DIST
    | cv2.CALIB_FIX_K3
)
_FIX = (
    "Show it the board in 10 poses or more, tilted by up to 40 degrees each way and in all parts "
    "of its image. By hand will do. Or give a known lens with --intrinsics or --keep-intrinsics."
)


def estimate_lens(views: Sequence[BoardView], board: Board, size: Size) -> Lens:
    """Fit a focal length and radial distortion, which is enough to start from."""
    if len(views) < _MIN_VIEWS:
        raise DemoforgeError(f"too few views of the board for its lens: {len(views)}. {_FIX}")
    centred = Pinhole(size, size.width, size.width, (size.width - 1) / 2, (size.height - 1) / 2)
    points = [board.corners[view.seen].astype(np.float32) for view in views]
    pixels = [view.pixels[view.seen].astype(np.float32) for view in views]
    _, matrix, coefficients, turns, _ = cv2.calibrateCamera(
        points, pixels, size, centred.matrix(), np.zeros(5), flags=_SIMPLE_LENS
    )
    normals = np.array([rotation_matrix(np.ravel(turn).astype(float))[:, 2] for turn in turns])
    tilt_deg = np.degrees(np.arccos(min((normals @ normals.T).min(), 1)))
    if tilt_deg < _MIN_TILT_DEG:
        raise DemoforgeError(
            f"its {len(views)} views are too alike: the board's tilt differs by only "
            f"{tilt_deg:.0f} degrees. {_FIX}"
        )
    pinhole = centred._replace(fx=float(matrix[0, 0]), fy=float(matrix[1, 1]))
    return Lens(pinhole, Distortion(PLUMB_BOB, tuple(np.ravel(coefficients)[:5].tolist())))


def locate_board(view: BoardView, board: Board, lens: Lens) -> Pose:
    """Give `camera_T_board`, in OpenCV's camera frame."""
    _, fx, fy, cx, cy = lens.pinhole
    rays = (view.pixels[view.seen] - (cx, cy)) / (fx, fy)
    rays = lens.distortion.undo(rays) if lens.distortion else rays
    _, turn, shift = cv2.solvePnP(
        board.corners[view.seen], rays, np.eye(3), np.zeros(5), flags=cv2.SOLVEPNP_SQPNP
    )
    return make_pose(shift.ravel(), rotation_matrix(np.ravel(turn).astype(float)))
