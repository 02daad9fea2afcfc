"""Calibration from the corners that a camera would find, with no images drawn."""

from dataclasses import replace

import numpy as np
import pytest

from board_scenes import BOARD, Stop, gripper_stops, lying_at, off_camera, pose_error, table_stops
from board_takes import BoardTake, Looseness, geometry_of
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import make_pose, rotation_from_rpy
from demoforge_core.task import load_task
from demoforge_sim.calibration.board import Board
from demoforge_sim.calibration.solution import calibrate_rig

ROBOT = "ur7e"


@pytest.fixture(scope="module")
def cameras():
    rng = np.random.default_rng(0)
    fixed, wrist = (off_camera(each, rng) for each in load_task("stack").cameras.values())
    return {"fixed": fixed, "wrist": wrist}


@pytest.fixture(scope="module")
def stops(cameras):
    rng = np.random.default_rng(0)
    return table_stops(geometry_of(ROBOT), cameras["wrist"], lying_at(0.5, 0), rng, 12)


def calibrated(cameras, stops, loose=None, printed=BOARD, known=False):
    take, rng = BoardTake(geometry_of(ROBOT), stops, loose), np.random.default_rng(1)
    views = {name: take.views(name, camera, rng, printed) for name, camera in cameras.items()}
    if known:
        views = {n: replace(each, known_lens=cameras[n].calibration) for n, each in views.items()}
    return calibrate_rig(views, BOARD, geometry_of(ROBOT))


def assert_near(found, true):
    mm, degrees = pose_error(found.camera, true)
    assert found.camera.arm == true.arm
    assert mm < min(5, found.uncertainty_mm)
    assert degrees < min(1, found.uncertainty_deg)


def test_a_bumped_board_and_wrong_zeros_do_not_move_a_wrist_camera(cameras, stops):
    bump = make_pose((0.012, 0, 0), rotation_from_rpy(yaw=0.04))
    bumped = [replace(stop, holder_T_board=stop.holder_T_board @ bump) for stop in stops[6:]]
    loose = Looseness(zeros=(0, 0, 0, 0, 4, 0))
    result = calibrated({"wrist": cameras["wrist"]}, stops[:6] + bumped, loose)
    assert_near(result.cameras["wrist"], cameras["wrist"])
    assert "wrist_2_joint +" in result.warnings[0]


@pytest.mark.slow
def test_a_known_lens_needs_only_the_lying_board_and_is_kept(cameras, stops):
    stiff = Looseness(backlash=0, sag=0, scatter=0.01)
    assert (
        "too few views of the board for its lens: 1"
        in (calibrated(cameras, stops, stiff).problems["fixed"])
    )
    result = calibrated(cameras, stops, stiff, known=True)
    for name, camera in cameras.items():
        assert_near(result.cameras[name], camera)
        assert result.cameras[name].camera.calibration == camera.calibration


@pytest.mark.slow
def test_settling_between_poses_does_not_split_the_board(cameras, stops):
    nudge = np.radians([0, 0, 0, 0, 2, 0])
    twice = [each for stop in stops for each in (stop, replace(stop, joints=stop.joints + nudge))]
    found = calibrated({"wrist": cameras["wrist"]}, twice).cameras["wrist"]
    assert_near(found, cameras["wrist"])
    assert found.uncertainty_mm < 3


@pytest.mark.slow
def test_a_board_that_slips_in_the_gripper_still_places_a_fixed_camera(cameras):
    held = gripper_stops(geometry_of(ROBOT), cameras["fixed"], np.random.default_rng(0))
    slip = make_pose((0, 0.01, 0), rotation_from_rpy(yaw=0.05))
    held[8:] = [replace(stop, holder_T_board=stop.holder_T_board @ slip) for stop in held[8:]]
    result = calibrated({"fixed": cameras["fixed"]}, held, Looseness(0, 0, 0.01))
    assert_near(result.cameras["fixed"], cameras["fixed"])


@pytest.mark.parametrize("side_mm", [28, pytest.param(42, marks=pytest.mark.slow)])
def test_a_board_of_another_size_is_measured_and_refused(cameras, stops, side_mm):
    with pytest.raises(DemoforgeError, match=r"and not 30\..*--square-mm") as error:
        calibrated({"wrist": cameras["wrist"]}, stops, printed=Board(8, 6, side_mm))
    assert float(str(error.value).split("about ")[1].split()[0]) == pytest.approx(side_mm, rel=0.01)


def around(stop, changes):
    return [replace(stop, joints=stop.joints + change) for change in changes]


def test_views_that_cannot_place_a_camera_are_named(cameras, stops):
    def problem(stops, name="wrist", known=True):
        result = calibrated({name: cameras[name]}, stops, known=known)
        assert not result.cameras
        return result.problems[name]

    rolled = around(stops[0], np.outer(np.linspace(-0.5, 0.5, 10), [0, 0, 0, 0, 0, 1]))
    alike = around(stops[0], np.random.default_rng(0).uniform(-0.02, 0.02, (10, 6)))
    shifted = [
        Stop(stop.joints, stop.holder_T_board @ make_pose((0.06 * (number % 2), 0, 0)))
        for number, stop in enumerate(stops)
    ]
    assert "too few views of the board: 6, and 8 are needed" in problem(stops[:6])
    assert "too few views of the board for its lens: 3" in problem(stops[:3], known=False)
    assert "about one axis only" in problem(rolled)
    assert "too alike: the arm's wrist" in problem(alike)
    assert "too alike: the board's tilt" in problem(alike, known=False)
    assert "Tape the board to the table" in problem(shifted)
    assert "no wrist camera has placed that board" in problem(stops, "fixed")
