"""USB cameras, from their file to their frames, behind an emulator that PyAV reads as a device."""

import errno
import io
import os
import queue
import time
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from demoforge_core.config.real_cameras import RealCamera, load_cameras
from demoforge_core.errors import ConfigError
from demoforge_record.cameras.emulator import CameraEmulator
from demoforge_record.cameras.frames import read_frames, to_jpeg
from demoforge_record.cameras.supervisor import CameraSupervisor
from demoforge_record.cameras.usb_camera import UsbCamera
from demoforge_record.cameras.video_device import CameraError

SIZE, FPS, PATIENCE_S = (64, 48), 100, 30
ORANGE = np.full((48, 64, 3), (230, 120, 20), np.uint8)
LENS = "{width: 1280, height: 720, fx: 900, fy: 901, cx: 640, cy: 360}"


@pytest.fixture
def emulator(tmp_path):
    with CameraEmulator(tmp_path / "video0", SIZE, FPS) as emulator:
        emulator.play(lambda: ORANGE, delay_s=0.06)
        yield emulator


def camera_at(device, **changes):
    return RealCamera(**{"device": device, "size": SIZE, "fps": FPS} | changes)


def load(tmp_path, text):
    (path := tmp_path / "cameras.yaml").write_text(text)
    return load_cameras(path)


@pytest.mark.parametrize(
    ("text", "device", "size"),
    [
        ("/dev/video4", "/dev/video4", (640, 480)),
        ("2", "/dev/video2", (640, 480)),
        ("{device: 0, size: 320x240}", "/dev/video0", (320, 240)),
        ("{device: 0, size: 320 X 240}", "/dev/video0", (320, 240)),
        ("{device: 0, size: [320, 240]}", "/dev/video0", (320, 240)),
        (f"{{device: 0, calibration: {LENS}}}", "/dev/video0", (1280, 720)),
    ],
)
def test_a_file_names_a_device(tmp_path, text, device, size):
    front = load(tmp_path, f"front: {text}")["front"]
    assert (front.device, front.size) == (Path(device), size)
    assert front.image == "cameras/front/image_raw"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: {fps: 30}", "give its 'device'"),
        ("a: {device: 0, size: 720p}", "such as 640x480; got '720p'"),
        ("a: {device: 0, depth: /depth}", "'depth' is only for a camera that has its own driver"),
        ("a: {image: /a, size: 64x48}", "'size' is only for a 'device'"),
        (f"a: {{device: 0, size: 640x480, calibration: {LENS}}}", "calibration is for 1280x720"),
        ("a: 0\nb: /dev/video0", "a and b are both /dev/video0"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, message):
    with pytest.raises(ConfigError, match=message):
        load(tmp_path, text)


def test_a_frame_keeps_its_bytes_and_the_time_of_its_capture(emulator):
    with UsbCamera("front", camera_at(emulator.path)) as usb:
        asked_ns = time.monotonic_ns()
        frames = [usb.read(PATIENCE_S), *(usb.next_frame(PATIENCE_S) for _ in range(3))]
        assert asked_ns <= frames[0].captured_ns
        assert frames[-1].captured_ns <= time.monotonic_ns() - 0.06e9
    assert np.diff([frame.captured_ns for frame in frames]) == pytest.approx(1e9 / FPS, abs=2e3)
    assert frames[0].jpeg == to_jpeg(ORANGE)
    assert frames[0].rgb() == pytest.approx(ORANGE, abs=2)


def test_a_camera_whose_stamps_are_on_no_clock_is_refused(tmp_path):
    with (
        CameraEmulator(tmp_path / "video0", SIZE, FPS) as emulator,
        UsbCamera("front", camera_at(emulator.path)) as usb,
    ):

        def show_frames():
            for number in range(1, PATIENCE_S * FPS):
                emulator.show(ORANGE, captured_ns=10**17 + round(number * 1e9 / FPS))
                assert usb.next_frame(1 / FPS) is None

        with pytest.raises(CameraError, match="does not stamp its frames"):
            show_frames()


def test_an_uncompressed_frame_that_is_stamped_by_the_time_of_day_is_converted():
    with av.open(file := io.BytesIO(), "w", "nut") as container:
        stream = container.add_stream("rawvideo", FPS, width=64, height=48, pix_fmt="yuyv422")
        frame = av.VideoFrame.from_ndarray(ORANGE).reformat(format="yuyv422")
        frame.pts, frame.time_base = round((time.time() - 5) * FPS), Fraction(1, FPS)
        captured_s = time.monotonic() - 5
        container.mux(stream.encode(frame))
    with av.open(io.BytesIO(file.getvalue())) as container:
        (frame,) = read_frames(container)
    assert frame.captured_ns / 1e9 == pytest.approx(captured_s, abs=0.5)
    assert frame.rgb() == pytest.approx(ORANGE, abs=5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"size": "640x480"}, "cannot give 640x480 at 100 fps. It offers size: 64x48"),
        ({"fps": 30}, "cannot give 64x48 at 30 fps. It offers size: 64x48 with fps: 100"),
        ({"device": "elsewhere"}, "is not plugged in. Plug it in"),
        ({"device": __file__}, "is no camera"),
    ],
)
def test_a_camera_that_cannot_serve_is_named_with_the_fix(emulator, changes, message):
    camera = camera_at(**{"device": emulator.path} | changes)
    problem = pytest.raises(CameraError, match=f"camera front .*{message}")
    with problem, UsbCamera("front", camera) as usb:
        usb.read(PATIENCE_S)


def test_a_camera_that_is_in_use_is_busy_until_it_is_closed(emulator):
    camera = camera_at(emulator.path)
    with UsbCamera("front", camera), pytest.raises(CameraError, match=r"is busy.*fuser"):
        UsbCamera("front", camera).__enter__()
    with UsbCamera("front", camera) as usb:
        assert usb.read(PATIENCE_S).rgb().shape == ORANGE.shape


@pytest.mark.parametrize(
    ("number", "fix"),
    [(errno.EBUSY, "is busy"), (errno.EACCES, "usermod"), (errno.ENOSPC, "USB bandwidth")],
)
def test_a_drivers_refusal_is_put_in_words(monkeypatch, number, fix):
    def refuse(*_, **__):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(av, "open", refuse)
    with UsbCamera("front", camera_at(__file__)) as usb, pytest.raises(CameraError, match=fix):
        usb.read(PATIENCE_S)


def test_a_camera_that_is_pulled_out_comes_back(emulator):
    frames = queue.Queue()
    supervisor = CameraSupervisor("front", camera_at(emulator.path), frames.put)
    try:
        frames.get(timeout=PATIENCE_S)
        emulator.unplug()
        deadline_s = time.monotonic() + PATIENCE_S
        while not supervisor.fault and time.monotonic() < deadline_s:
            time.sleep(0.01)
        assert "plug" in str(supervisor.fault).lower()
        emulator.plug_in()
        plugged_ns = time.monotonic_ns()
        while frames.get(timeout=PATIENCE_S).captured_ns < plugged_ns:
            pass
        assert supervisor.fault is None
    finally:
        supervisor.close()
