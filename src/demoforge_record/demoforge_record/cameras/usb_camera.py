"""Reads a USB camera in a thread, so that a silent one blocks nobody."""

import threading
import time
from collections import deque
from contextlib import ExitStack
from typing import Self

import av

from demoforge_core.config.real_cameras import RealCamera
from demoforge_core.errors import ConfigError
from demoforge_core.streams.samples import SAME_CLOCK_NS
from demoforge_record.cameras.frames import CapturedFrame, read_frames
from demoforge_record.cameras.video_device import CameraError, explain, hold_device, open_device

PATIENCE_S = 8.0
"""A camera that is waking up may need some seconds for its first frame."""

_KEPT_FRAMES = 60
# A camera's first buffers may have no stamp.
_MAX_UNSTAMPED = 10
_CLOSING_S = 1.0
_UNPLUGGED = "was unplugged. Plug it in again."


class UsbCamera:
    """One device of a cameras file. Use it as a context manager.

    Entering and reading raise CameraError, which names the camera and the fix.
    """

    def __init__(self, name: str, camera: RealCamera) -> None:
        if not camera.device:
            raise ConfigError(f"the camera {name} has no 'device', such as /dev/video0.")
        self.name, self.camera = name, camera
        self._frames: deque[CapturedFrame] = deque(maxlen=_KEPT_FRAMES)
        self._news = threading.Condition()
        self._error: CameraError | None = None
        self._closing = False
        self._unstamped = 0
        self._held = ExitStack()
        self._thread = threading.Thread(target=self._capture, name=name, daemon=True)

    def __enter__(self) -> Self:
        self._held.enter_context(hold_device(self.name, self.camera))
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._thread.join(_CLOSING_S)
        self._held.close()

    def read(self, timeout_s: float = PATIENCE_S) -> CapturedFrame:
        """Wait for a frame that is captured after this call."""
        asked_ns, deadline_s = time.monotonic_ns(), time.monotonic() + timeout_s
        while frame := self.next_frame(deadline_s - time.monotonic()):
            if frame.captured_ns >= asked_ns:
                return frame
        raise self.silent()

    def next_frame(self, timeout_s: float) -> CapturedFrame | None:
        """Give the oldest frame that has not been read, or None if none comes in time."""
        with self._news:
            self._news.wait_for(lambda: self._frames or self._error, timeout_s)
            if self._frames:
                return self._frames.popleft()
            if self._error:
                raise self._error
            return None

    def silent(self) -> CameraError:
        """Make the error for a camera that is open and gives no frames."""
        return self._failure("gives no frames. Plug it in again, into a port that is on no hub.")

    def _capture(self) -> None:
        error = self._failure(_UNPLUGGED)
        try:
            with open_device(self.name, self.camera) as container:
                for frame in read_frames(container):
                    if self._closing:
                        break
                    self._keep(frame)
        except CameraError as refusal:
            error = refusal
        except (OSError, av.FFmpegError) as failure:
            if self.camera.device and self.camera.device.exists():
                error = self._failure(explain(failure, self.camera))
        finally:
            with self._news:
                self._error = error
                self._news.notify_all()

    def _keep(self, frame: CapturedFrame) -> None:
        if abs(time.monotonic_ns() - frame.captured_ns) <= SAME_CLOCK_NS:
            self._unstamped = 0
            with self._news:
                self._frames.append(frame)
                self._news.notify_all()
            return
        self._unstamped += 1
        if self._unstamped > _MAX_UNSTAMPED:
            raise self._failure(
                "does not stamp its frames with their time. Run a ROS driver for it, such as "
                "usb_cam, and name its 'image' topic in place of the device."
            )

    def _failure(self, problem: str) -> CameraError:
        return CameraError(self.name, self.camera, problem)
