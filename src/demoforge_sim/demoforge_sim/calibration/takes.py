"""Calibrates the cameras of some takes."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from demoforge_core.errors import DemoforgeError
from demoforge_core.task.camera_calibration import CameraCalibration
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.contents import Take
from demoforge_sim.calibration.arms import ArmMotion, RobotGeometry
from demoforge_sim.calibration.board import Board
from demoforge_sim.calibration.solution import CameraViews, RigCalibration, calibrate_rig
from demoforge_sim.calibration.views import ViewFinder


def calibrate_from_takes(
    dataset: DatasetReader,
    takes: Mapping[str, Take],
    board: Board,
    geometry: RobotGeometry,
    known_lenses: Mapping[str, CameraCalibration],
    track: Callable[[str, Sequence[str]], Iterable[str]],
) -> RigCalibration:
    """Search the takes' videos for the board, and calibrate every camera that can be.

    Args:
        track: Yields the names of a stage's takes, and may report progress.
    """
    motions = {name: ArmMotion(take, geometry) for name, take in takes.items() if take.cameras}
    cameras, problems = {}, {}
    for camera in dict.fromkeys(camera for take in takes.values() for camera in take.cameras):
        finder = ViewFinder(camera, board)
        try:
            filmed = [name for name, take in takes.items() if camera in take.cameras]
            for name in track(f"searching {camera}", filmed):
                frames = takes[name].cameras[camera]
                finder.search(name, dataset.video(name, camera), frames, motions[name])
            views = finder.views()
            assert finder.size
            cameras[camera] = CameraViews(finder.size, views, known_lenses.get(camera))
        except DemoforgeError as error:
            problems[camera] = str(error)
    result = calibrate_rig(cameras, board, geometry)
    result.problems |= problems
    return result
