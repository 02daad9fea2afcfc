"""Prints a ChArUco board, and calibrates cameras from takes of it."""

import importlib.util
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from demoforge._workflows.arguments import PathLike, TakeNames, workflow
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge._workflows.usage import BOARD_SQUARE_MM, BOARD_SQUARES
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.robot.description import RobotDescription, load_robot
from demoforge_data.dataset.catalog import find_dataset
from demoforge_data.dataset.selection import Selection, choose_takes
from demoforge_data.files.output import Output
from demoforge_data.take.contents import Take
from demoforge_sim.calibration import files
from demoforge_sim.calibration.known_lenses import known_lenses
from demoforge_sim.calibration.report import CalibratedCamera

SquareSide = Annotated[float, Field(ge=5, le=200)]


@dataclass(frozen=True)
class BoardResult:
    path: Path
    sheet_mm: tuple[float, float]
    """The page's width and height."""


@dataclass(frozen=True)
class CalibrationResult:
    cameras: dict[str, CalibratedCamera]
    files: dict[str, Path]
    """Each camera's file, for a task or a file of real cameras to name."""
    pictures: dict[str, Path]
    """Each camera's simulated view, and its outline over the real one."""
    left_out: dict[str, str]
    """For each camera that could not be calibrated, the reason and the fix."""
    warnings: list[str]


@workflow
def camera_board(
    out: PathLike = "board.pdf",
    *,
    squares: str = BOARD_SQUARES,
    square_mm: SquareSide = BOARD_SQUARE_MM,
    force: bool = False,
) -> BoardResult:
    """Write a ChArUco board as a PDF, with a ruler to check that it prints at true scale."""
    _check_extra()
    from demoforge_sim.calibration.board import Board
    from demoforge_sim.calibration.printing import sheet_mm, write_pdf

    board, path = Board.parse(squares, square_mm), expand_home(out)
    if path.suffix.lower() != ".pdf":
        raise DemoforgeError(f"--out {path}: the board is a PDF, so end its name with .pdf.")
    with Output(path, files.BOARD, force).writing() as place:
        write_pdf(board, place, files.BOARD_TITLE)
    return BoardResult(path, sheet_mm(board))


@workflow
def calibrate_cameras(
    dataset: PathLike = "latest",
    *,
    cameras: Sequence[str] = (),
    takes: TakeNames = (),
    robot: PathLike = "",
    squares: str = BOARD_SQUARES,
    square_mm: SquareSide = BOARD_SQUARE_MM,
    intrinsics: Mapping[str, PathLike] | None = None,
    keep_intrinsics: bool = False,
    out: PathLike = "cameras",
    force: bool = False,
    progress: ProgressCallback | None = None,
) -> CalibrationResult:
    """Find the lens and the pose of fixed and wrist cameras, from takes that show the board.

    Args:
        cameras: Those to write, each of which must succeed. By default, all that can be.
        robot: By default, the takes' own.
        intrinsics: By camera, a ROS `camera_info` file whose lens is kept.
        keep_intrinsics: Keep the lens of each camera that was recorded with one.
        out: The folder for each camera's NAME.yaml and NAME.png.
    """
    _check_extra()
    from demoforge_sim.calibration.arms import RobotGeometry
    from demoforge_sim.calibration.board import Board
    from demoforge_sim.calibration.overlay import OverlayPainter
    from demoforge_sim.calibration.takes import calibrate_from_takes

    board, found = Board.parse(squares, square_mm), find_dataset(str(dataset))
    chosen = choose_takes(found, Selection(tuple(map(str, takes))), include_failed=True)
    read = {name: found.read(name, lean=True) for name in chosen.takes}
    present = dict.fromkeys(camera for take in read.values() for camera in take.cameras)
    if not present:
        raise DemoforgeError(
            f"{found.path} has no kept take with video. Record one with "
            "`demoforge launch teleop_real cameras:=FILE`."
        )
    for name in (*cameras, *(intrinsics or {})):
        lookup("camera", name, present)
    for name in cameras:
        files.camera_outputs(expand_home(out), name, force)
    described = _robot_of(next(iter(read.values())), robot)
    read = {name: replace(take, robot=described) for name, take in read.items()}
    lenses = known_lenses([*read.values()], intrinsics or {}, keep_intrinsics)

    geometry, track = RobotGeometry(described), ProgressReporter(progress).track
    rig = calibrate_from_takes(found, read, board, geometry, lenses, track)
    left_out = {name: rig.problems[name] for name in cameras or present if name in rig.problems}
    done = {name: rig.cameras[name] for name in cameras or present if name in rig.cameras}
    if left_out and (cameras or not done):
        # One that was asked for may have failed for want of another.
        problems = left_out | rig.problems
        raise DemoforgeError("\n".join(f"camera {n!r}: {why}" for n, why in problems.items()))

    outputs = {name: files.camera_outputs(expand_home(out), name, force) for name in done}
    painter = OverlayPainter(geometry, board, {name: each.camera for name, each in done.items()})
    doubts = []
    for name, each in done.items():
        overlay = painter.paint(name, rig.scenes, found)
        files.write_camera(outputs[name], name, each, overlay.picture)
        doubts += [f"camera {name!r}: {text}" for text in (*each.warnings, *overlay.warnings())]
    return CalibrationResult(
        done,
        {name: file.path for name, (file, _) in outputs.items()},
        {name: picture.path for name, (_, picture) in outputs.items()},
        left_out,
        [*chosen.warnings, *rig.warnings, *doubts],
    )


def _robot_of(take: Take, robot: PathLike) -> RobotDescription:
    described = load_robot(robot) if robot else take.described_robot()
    if described is None:
        raise DemoforgeError(
            f"{take.meta.take_name} does not describe its robot. Name it with --robot."
        )
    return described


def _check_extra() -> None:
    if importlib.util.find_spec("cv2") is None:
        raise DemoforgeError("this needs OpenCV: pip install 'demoforge[calibration]'")
