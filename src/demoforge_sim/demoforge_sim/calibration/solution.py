"""From views of the board to calibrated cameras, with how far each can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from demoforge_core.config.base import parse
from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.geometry.distortion import Distortion
from demoforge_core.geometry.poses import Pose
from demoforge_core.task.camera_calibration import CameraCalibration
from demoforge_core.task.cameras import Camera
from demoforge_data.video.h264 import Size
from demoforge_sim.calibration.adjustment import BundleAdjustment
from demoforge_sim.calibration.arms import ArmState, RobotGeometry
from demoforge_sim.calibration.board import Board
from demoforge_sim.calibration.first_lens import estimate_lens, locate_board
from demoforge_sim.calibration.mounts import CameraRig, SeenBoards
from demoforge_sim.calibration.report import CalibratedCamera
from demoforge_sim.calibration.views import BoardView
from demoforge_sim.rendering.lens import Lens, Pinhole

_PRINTER_ERROR = 0.002
_WRONG_SCALE = 0.015
_GOOD_MM, _GOOD_DEG = 5, 1
_USELESS = 5
"""A camera that is this many times less certain than a good one is refused."""
_BAD_FIT = 0.003
"""Of the image's width."""
_WRONG_ZERO_DEG = 2
_LOOK_AHEAD_M = 0.5
_UNSHARED = (
    "it sees the board lie still while the arm moves, and no wrist camera has placed that board. "
    "Calibrate one from the same take, or hold the board in the gripper in 15 poses."
)


@dataclass(frozen=True)
class CameraViews:
    size: Size
    views: Sequence[BoardView]
    known_lens: CameraCalibration | None = None


@dataclass(frozen=True)
class ViewedScene:
    """Where the fit puts the arms and the board in one view."""

    view: BoardView
    true_arms: dict[str, ArmState]
    holder: str | None
    """The arm whose flange holds the board. With none, the holder is the world."""
    holder_T_board: Pose


@dataclass
class RigCalibration:
    cameras: dict[str, CalibratedCamera] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    """Why each of the other cameras is not calibrated, with the fix."""
    warnings: list[str] = field(default_factory=list)
    scenes: list[ViewedScene] = field(default_factory=list)
    """One for each view that placed a camera."""


def calibrate_rig(
    cameras: Mapping[str, CameraViews], board: Board, geometry: RobotGeometry
) -> RigCalibration:
    """Calibrate every camera that can be.

    Raises:
        DemoforgeError: If the board is not of its stated size.
    """
    result = RigCalibration()
    rig = _first_estimate(cameras, board, geometry, result.problems)
    if not rig.cameras:
        return result
    fit = BundleAdjustment(rig, board)
    fit.refine(scale_spread=1.0)
    _refuse_other_scale(fit, board)
    fit.refine(_PRINTER_ERROR)
    for name in rig.cameras:
        try:
            result.cameras[name] = _calibrated(name, fit, cameras[name].known_lens)
        except DemoforgeError as error:
            result.problems[name] = str(error)
    for placement in rig.placements:
        if len(placement.views) > 1:
            result.scenes += [
                ViewedScene(view, fit.true_arms(view), placement.arm, fit.holder_T_board(view))
                for view in placement.views
            ]
    result.warnings = _wrong_zeros(fit)
    if len(sizes := {str(cameras[name].size) for name in result.cameras}) > 1:
        result.warnings.append(
            f"the cameras' sizes differ ({', '.join(sorted(sizes))}), and a task's videos are all "
            "drawn at one. To use them in one task, record the board with all at the same size"
        )
    return result


def _first_estimate(
    cameras: Mapping[str, CameraViews],
    board: Board,
    geometry: RobotGeometry,
    problems: dict[str, str],
) -> CameraRig:
    rig, unplaced = CameraRig(geometry), {}
    for name, camera in cameras.items():
        try:
            unplaced[name] = _seen_boards(camera, board)
            rig.add_by_motion(name, unplaced[name])
            del unplaced[name]
        except DemoforgeError as error:
            problems[name] = str(error)
            if name in unplaced and any(view.outlasts_a_move for view in camera.views):
                problems[name] = _UNSHARED
    rig.share_lying_boards()
    for name, seen in unplaced.items():
        if rig.add_by_shared_board(name, seen):
            del problems[name]
    return rig


def _seen_boards(camera: CameraViews, board: Board) -> SeenBoards:
    if known := camera.known_lens:
        pinhole = Pinhole(camera.size, known.fx, known.fy, known.cx, known.cy)
        lens = Lens(pinhole, Distortion.of(known.eight_coefficients(), known.is_fisheye))
    else:
        lens = estimate_lens(camera.views, board, camera.size)
    poses = np.array([locate_board(view, board, lens) for view in camera.views])
    return SeenBoards(lens, known is not None, camera.views, poses)


def _refuse_other_scale(fit: BundleAdjustment, board: Board) -> None:
    scale, spread = fit.board_scale()
    if abs(scale - 1) > max(_WRONG_SCALE, 3.5 * spread):
        measured_mm = board.square_mm * scale
        raise DemoforgeError(
            f"by the arm's motion, the board's squares are about {measured_mm:.1f} mm wide, "
            f"and not {board.square_mm:g}. Was it printed at 100%? Measure across all "
            f"{board.columns} squares, divide by {board.columns}, and give that as --square-mm."
        )


def _calibrated(
    name: str, fit: BundleAdjustment, known: CameraCalibration | None
) -> CalibratedCamera:
    mounted, lens, misses = fit.rig.cameras[name], fit.lens(name), fit.misses_px(name)
    if np.median(misses) > _BAD_FIT * lens.pinhole.size.width:
        cause = "the given intrinsics are this camera's" if known else "the lens is no fisheye"
        raise DemoforgeError(
            f"the board's corners miss by {np.median(misses):.1f} pixels. Check that the board is "
            f"flat, that the focus and zoom stay fixed, and that {cause}."
        )
    variances = np.diag(fit.covariance)[fit.unknowns.poses[name]]
    mm = 2000 * float(np.sqrt(variances[:3].sum()))
    degrees = 2 * float(np.degrees(np.sqrt(variances[3:].sum())))
    doubt = (
        f"its pose is known only to {mm:.1f} mm and {degrees:.1f} degrees. Add a take with more "
        "poses: near and far, with the wrist rolled and tilted further, and with the board in "
        "all parts of the image."
    )
    times_good = max(mm / _GOOD_MM, degrees / _GOOD_DEG)
    if not times_good < _USELESS:
        raise DemoforgeError(doubt)
    pose = fit.carrier_T_camera(name)
    camera = Camera(
        arm=mounted.arm,
        position=pose[:3, 3].round(5).tolist(),
        look_at=(pose[:3, 3] + _LOOK_AHEAD_M * pose[:3, 2]).round(5).tolist(),
        up=(-pose[:3, 1]).round(5).tolist(),
        calibration=known or _as_calibration(lens),
    )
    placing = [v for v, each, _ in fit.unknowns.views if v.camera == name and len(each.views) > 1]
    return CalibratedCamera(
        camera=camera,
        views=len(mounted.seen.views),
        pose_views=len(placing),
        reprojection_px=float(np.sqrt(np.mean(misses**2))),
        uncertainty_mm=mm,
        uncertainty_deg=degrees,
        warnings=[doubt] if times_good > 1 else [],
    )


def _as_calibration(lens: Lens) -> CameraCalibration:
    (size, *pinhole), distortion = lens
    assert distortion
    numbers = dict(zip(("fx", "fy", "cx", "cy"), np.round(pinhole, 3).tolist(), strict=True))
    coefficients = {"distortion": np.round(distortion.coefficients, 6).tolist()}
    try:
        return parse(CameraCalibration, size._asdict() | numbers | coefficients, "its fitted lens")
    except ConfigError as error:
        raise DemoforgeError(f"{error} Or show the board in the image's corners too.") from None


def _wrong_zeros(fit: BundleAdjustment) -> list[str]:
    warnings = []
    for arm, columns in fit.unknowns.zeros.items():
        errors = np.degrees(fit.values[columns])
        spreads = np.degrees(np.sqrt(np.diag(fit.covariance)[columns]))
        joints = zip(fit.rig.geometry.robot.arms[arm].joints, errors, spreads, strict=True)
        wrong = [
            f"{joint} {error:+.1f}"
            for joint, error, spread in joints
            if abs(error) > max(_WRONG_ZERO_DEG, 3 * spread)
        ]
        if wrong:
            warnings.append(
                f"the joints of {arm!r} stand some degrees from where they read: "
                f"{', '.join(wrong)}. The cameras allow for it, but the simulated arm will stand "
                "apart from the real one. Calibrate the arm again"
            )
    return warnings
