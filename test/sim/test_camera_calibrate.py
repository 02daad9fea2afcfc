"""`camera board` and `camera calibrate`, on takes whose video is drawn through a known camera."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import yaml

from board_scenes import (
    BOARD,
    by_hand_stops,
    gripper_stops,
    lens_of,
    lying_at,
    off_camera,
    pose_error,
    table_stops,
)
from board_takes import BoardTake, Looseness, geometry_of
from demoforge._workflows.camera import calibrate_cameras, camera_board
from demoforge_core.config.installed_files import find_config
from demoforge_core.config.real_cameras import load_cameras
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.series import FrameStream, JointStream
from demoforge_core.task import load_task
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.meta import CameraMeta
from demoforge_data.take.writer import save_take
from demoforge_data.video.h264 import Size
from demoforge_data.video.variable_rate import encode_videos
from demoforge_sim.calibration.board import Board
from demoforge_sim.calibration.known_lenses import known_lenses
from demoforge_sim.calibration.report import CalibratedCamera
from demoforge_sim.synthetic.plan import load_plan
from made_takes import made_arm, made_dataset, made_take

needs_so101 = pytest.mark.skipif(
    "MENAGERIE_ROOT" not in os.environ, reason="set MENAGERIE_ROOT for the SO-101's model"
)


def true_cameras(task, rng):
    fixed, wrist = (off_camera(each, rng) for each in load_task(task).cameras.values())
    return {"front": fixed, "wrist": wrist}


def assert_calibrated(result, cameras):
    assert result.cameras.keys() == cameras.keys()
    for name, true in cameras.items():
        found = result.cameras[name]
        mm, degrees = pose_error(found.camera, true)
        assert found.camera.arm == true.arm
        assert mm < min(5, found.uncertainty_mm)
        assert degrees < min(1, found.uncertainty_deg)
        assert found.reprojection_px < 0.6
        rays = np.array([(x, y, 1) for x in (-0.4, 0, 0.4) for y in (-0.3, 0, 0.3)])
        misses = lens_of(found.camera).project(rays) - lens_of(true).project(rays)
        assert np.abs(misses).max() < 0.01 * true.calibration.fx
        picture = np.asarray(PIL.Image.open(result.pictures[name]))
        assert (picture == (255, 0, 255)).all(axis=2).sum() > 2000


@pytest.mark.slow
@needs_so101
def test_one_take_gives_both_cameras_of_a_loose_so101(tmp_path):
    rng, geometry = np.random.default_rng(0), geometry_of("so101")
    cameras = true_cameras("so101_stack", rng)
    stops = by_hand_stops(cameras["front"], geometry.robot.arms["arm"].home, rng, 8)
    stops += table_stops(geometry, cameras["wrist"], lying_at(0.22, 0), rng, 12)
    dataset = BoardTake(geometry, stops).save(tmp_path / "board", cameras)
    result = calibrate_cameras(dataset, out=tmp_path / "cameras")
    assert_calibrated(result, cameras)
    assert not result.warnings


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "name", "loose"),
    [
        pytest.param("so101_stack", "front", Looseness(), marks=needs_so101),
        ("stack", "front", Looseness(backlash=0.2, sag=0.1, scatter=0.02)),
    ],
)
def test_a_board_in_the_gripper_gives_a_fixed_camera(tmp_path, task, name, loose):
    rng, geometry = np.random.default_rng(1), geometry_of(load_task(task).robot.name)
    cameras = {name: true_cameras(task, rng)[name]}
    stops = gripper_stops(geometry, cameras[name], rng, 12)
    dataset = BoardTake(geometry, stops, loose).save(tmp_path / "board", cameras)
    assert_calibrated(calibrate_cameras(dataset, out=tmp_path / "cameras"), cameras)


@pytest.mark.slow
def test_the_command_writes_a_wrist_camera_and_says_why_it_leaves_another_out(tmp_path):
    rng, geometry = np.random.default_rng(2), geometry_of("ur7e")
    cameras = true_cameras("stack", rng)
    stops = table_stops(geometry, cameras["wrist"], lying_at(0.5, 0), rng, 12)
    cameras["front"] = off_camera(load_task("stack").cameras["cam1"], rng, (64, 48))
    BoardTake(geometry, stops).save(tmp_path / "board", cameras)
    command = [sys.executable, "-m", "demoforge._cli", "camera", "calibrate", "board", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "'front' is left out: no board was found" in done.stderr
    assert json.loads(done.stdout)["cameras"]["wrist"]["pose_views"] >= 10
    (tmp_path / "render.yaml").write_text("cameras: {new: cameras/wrist.yaml}")
    found = load_plan(str(tmp_path / "render.yaml"), Size(640, 480), "fast", 0).new_cameras["new"]
    mm, degrees = pose_error(found, cameras["wrist"])
    assert (found.arm, mm < 5, degrees < 1) == ("arm", True, True)
    with pytest.raises(DemoforgeError, match=r"wrist.yaml exists.*--force"):
        calibrate_cameras(tmp_path / "board", cameras=["wrist"], out=tmp_path / "cameras")


def test_a_cameras_file_serves_a_task_and_a_real_camera(tmp_path):
    camera = true_cameras("stack", np.random.default_rng(0))["wrist"]
    (tmp_path / "lab").mkdir()
    text = CalibratedCamera(camera, 12, 12, 0.2, 1.0, 0.1, []).file_text("wrist")
    (tmp_path / "lab/wrist.yaml").write_text(text)
    task = yaml.safe_load(find_config("task", "stack").read_text())
    (tmp_path / "task.yaml").write_text(yaml.dump(task | {"cameras": {"w": "lab/wrist.yaml"}}))
    assert load_task(tmp_path / "task.yaml").cameras == {"w": camera}
    (tmp_path / "real.yaml").write_text("w: {device: 0, calibration: lab/wrist.yaml}")
    assert load_cameras(tmp_path / "real.yaml")["w"].calibration == camera.calibration

    for wrong, said in (
        (text.replace("\nup:", "\nupp:"), "no key 'upp'"),
        (text.replace("\nposition:", "\n#"), "has a lens but no position"),
        ("wrist.yaml", "should be keys with values"),
    ):
        (tmp_path / "lab/wrist.yaml").write_text(wrong)
        with pytest.raises(DemoforgeError, match=rf"cameras\.w: .*wrist.yaml.*{said}"):
            load_task(tmp_path / "task.yaml")


def test_the_board_prints_on_a4_and_letter_and_replaces_only_its_own(tmp_path):
    path = camera_board(tmp_path / "board.pdf").path
    points = re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", path.read_bytes()).groups()
    assert [float(each) / 72 * 25.4 for each in points] == pytest.approx([270, 210])
    assert camera_board(path, squares="4x4", square_mm=10, force=True).sheet_mm == (270, 70)
    path.write_bytes(b"%PDF-1.4 my thesis")
    with pytest.raises(DemoforgeError, match="even --force leaves it"):
        camera_board(path, force=True)
    with pytest.raises(DemoforgeError, match="larger than A0"):
        camera_board(tmp_path / "big.pdf", square_mm=200)
    with pytest.raises(DemoforgeError, match="such as 8x6"):
        camera_board(tmp_path / "odd.pdf", squares="8")


def test_corners_are_counted_from_the_middle_of_the_first_pixel():
    pixels = BOARD.find(np.pad(BOARD.image(40), 20, constant_values=255))
    expected = (BOARD.corners[:, :2] + BOARD.size / 2) / 0.03 * 40 + 20 - 0.5
    assert np.abs(pixels - expected).max() < 0.05


def resting_arm():
    return ArmStreams(joints=JointStream(np.arange(51) / 50, np.zeros((51, 6))))


def filmed(path, board=None, arm=None, unknown=(), robot="ur7e"):
    """Write a second of one image, which shows a board or nothing."""
    grey = np.pad(board.image(40), 20, constant_values=255) if board else np.zeros((48, 64), "u1")
    camera = CameraMeta(width=grey.shape[1], height=grey.shape[0])
    take = made_take(1, {"arm": arm or resting_arm()}, robot=robot, cameras={"top": camera})
    take = take.with_arm("arm", take.arms["arm"], unknown=unknown)
    take = replace(take, cameras={"top": FrameStream(np.arange(5) / 5, np.arange(5.0))})
    images = [np.dstack([grey] * 3)] * 5
    with DatasetOwner(path, "board", "collected") as owner:
        save_take(owner.dataset, take, lambda t, to: encode_videos(t, lambda _: iter(images), to))
    return path


SLOW = {"marks": pytest.mark.slow}


@pytest.mark.parametrize(
    ("made", "asked", "said"),
    [
        ({}, {"cameras": ["side"]}, "no camera 'side'. Cameras: top."),
        ({"robot": "mine"}, {}, "Name it with --robot"),
        ({}, {"keep_intrinsics": True}, "the takes hold no camera's intrinsics"),
        ({"board": Board(10, 7, 20)}, {}, "does not have 8x6 squares"),
        pytest.param({}, {}, "no board was found in 2 frames.*camera board", **SLOW),
        pytest.param({"board": BOARD}, {}, "too few views of the board.*10 poses", **SLOW),
        pytest.param({"arm": made_arm(6)}, {}, "the arm never pauses", **SLOW),
        pytest.param({"arm": replace(made_arm(6), joints=None)}, {}, "no joint positions", **SLOW),
        pytest.param({"unknown": ("joints",)}, {}, "units .* unknown.*--mapping", **SLOW),
        pytest.param({"arm": made_arm(5)}, {}, "has 5 joints .* ur7e has 6", **SLOW),
    ],
)
def test_a_take_that_cannot_be_used_is_named_and_nothing_is_written(tmp_path, made, asked, said):
    with pytest.raises(DemoforgeError, match=said):
        calibrate_cameras(filmed(tmp_path / "board", **made), out=tmp_path / "out", **asked)
    assert not (tmp_path / "out").exists()


def test_takes_without_video_are_refused(tmp_path):
    with pytest.raises(DemoforgeError, match="no kept take with video"):
        calibrate_cameras(made_dataset(tmp_path / "made", [made_take(1)]).path)


def test_known_lenses_come_from_a_file_of_the_same_size_or_from_the_take(tmp_path):
    camera = true_cameras("stack", np.random.default_rng(0))["front"]
    file, lens = tmp_path / "front.yaml", camera.calibration
    file.write_text(CalibratedCamera(camera, 12, 12, 0.2, 1.0, 0.1, []).file_text("front"))
    take = made_take(1, cameras={"front": CameraMeta(**lens.model_dump())})
    assert known_lenses([take], {}, True) == known_lenses([take], {"front": file}, False)
    rendered = known_lenses([take.with_meta(simulated=True)], {}, True)["front"]
    assert (rendered.cx, rendered.cy) == (lens.cx - 0.5, lens.cy - 0.5)
    smaller = take.with_meta(cameras={"front": CameraMeta(width=320, height=240)})
    with pytest.raises(DemoforgeError, match=r"is for 640x480.*recorded at 320x240"):
        known_lenses([smaller], {"front": file}, False)
