"""Opens a V4L2 device at a size and a rate, and says why it cannot."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from demoforge_core.config.real_cameras import RealCamera
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.limits import RATE_TOLERANCE

EMULATED_FORMAT = "nut"
"""What a FIFO in a device's place carries: JPEGs, stamped as a V4L2 driver stamps its buffers."""

_BY_ID = Path("/dev/v4l/by-id")
_NO_CAMERA = (errno.ENOTTY, errno.ENOSYS, errno.EISDIR)


class CameraError(DemoforgeError):
    """A camera gives no frames, or not those that were asked for."""

    def __init__(self, name: str, camera: RealCamera, problem: str) -> None:
        super().__init__(f"the camera {name} ({camera.device}) {problem}")


@contextmanager
def hold_device(name: str, camera: RealCamera) -> Iterator[None]:
    """Keep other demoforge processes from the device, which also shows that it can be opened."""
    assert camera.device
    try:
        descriptor = os.open(camera.device, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        raise CameraError(name, camera, explain(error, camera)) from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            raise CameraError(name, camera, explain(error, camera)) from None
        yield
    finally:
        os.close(descriptor)


def open_device(name: str, camera: RealCamera) -> InputContainer:
    """Start capturing, as MJPEG if the camera has that. It blocks until the first frames come."""
    try:
        container = _open(camera)
    except (OSError, av.FFmpegError) as error:
        raise CameraError(name, camera, explain(error, camera)) from None
    # A driver that lacks a size or a rate picks its nearest, and reports no error.
    stream = container.streams.video[0]
    width, height, fps = stream.width, stream.height, float(stream.base_rate or camera.fps)
    if (width, height) != camera.size or abs(fps / camera.fps - 1) > RATE_TOLERANCE:
        container.close()
        offer = f"It offers size: {width}x{height} with fps: {fps:.4g}; set those, or"
        raise CameraError(name, camera, f"cannot give {_mode(camera)}. {offer} {_modes(camera)}")
    return container


def explain(error: OSError | av.FFmpegError, camera: RealCamera) -> str:
    """Word an error of opening or reading a device, with its fix."""
    if error.errno == errno.ENOENT:
        present = ", ".join(map(str, sorted(_BY_ID.glob("*index0")))) or "none"
        return f"is not plugged in. Plug it in, or correct its device. Cameras found: {present}."
    if error.errno in (errno.EBUSY, errno.EWOULDBLOCK):
        return f"is busy. Close the program that uses it, which `fuser -v {camera.device}` names."
    if error.errno in (errno.EACCES, errno.EPERM):
        return "may not be opened. Run `sudo usermod -aG video $USER`, and log in again."
    if error.errno == errno.ENOSPC:
        return "lacks USB bandwidth. Give it a port that is on no hub, or lower its size or fps."
    if error.errno == errno.ENODEV or error.errno in _NO_CAMERA:
        return (
            "is unplugged, or is no camera. Of a camera's two devices, use the first: the one "
            f"in {_BY_ID} that ends in index0."
        )
    if error.errno == errno.EINVAL:
        return f"cannot give {_mode(camera)}. Set another size or fps: {_modes(camera)}"
    return f"cannot be read ({error.strerror}). Check its cable, and plug it in again."


def _open(camera: RealCamera) -> InputContainer:
    assert camera.device
    path = str(camera.device.absolute())
    if camera.device.is_fifo():
        return av.open(path, "r", EMULATED_FORMAT, options={"analyzeduration": "1"})
    options = {
        "video_size": "{}x{}".format(*camera.size),
        "framerate": str(Fraction(camera.fps).limit_denominator(1001)),
        # The driver's own, which FFmpeg's other choices would smooth or shift.
        "timestamps": "default",
    }
    try:
        return av.open(path, "r", "v4l2", options=options | {"input_format": "mjpeg"})
    except av.ArgumentError:
        # The camera has only uncompressed formats.
        return av.open(path, "r", "v4l2", options=options)


def _mode(camera: RealCamera) -> str:
    return f"{camera.size[0]}x{camera.size[1]} at {camera.fps:g} fps"


def _modes(camera: RealCamera) -> str:
    return f"see `v4l2-ctl -d {camera.device} --list-formats-ext`."
