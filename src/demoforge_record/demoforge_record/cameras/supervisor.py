"""Keeps a USB camera delivering: opens it again after it was unplugged, and tells how it is."""

import threading
import time
from collections import deque
from collections.abc import Callable

from demoforge_core.config.real_cameras import RealCamera
from demoforge_core.streams.limits import MAX_SILENCE_S
from demoforge_core.streams.samples import NS
from demoforge_record.cameras.frames import CapturedFrame
from demoforge_record.cameras.usb_camera import PATIENCE_S, UsbCamera
from demoforge_record.cameras.video_device import CameraError

_RETRY_S = 0.5
_RATE_WINDOW_S = 3


class CameraSupervisor:
    """Hands each frame to `deliver`, in order, from a thread of its own."""

    def __init__(
        self, name: str, camera: RealCamera, deliver: Callable[[CapturedFrame], None]
    ) -> None:
        self.fault: CameraError | None = None
        """Why there are no frames now."""
        self.frames = 0
        self._name, self._camera, self._deliver = name, camera, deliver
        self._stamps_ns: deque[int] = deque(maxlen=round(_RATE_WINDOW_S * camera.fps))
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def rate_hz(self) -> float | None:
        """Measure the rate of the latest frames, once there are enough."""
        stamps_ns = self._stamps_ns.copy()
        if len(stamps_ns) != stamps_ns.maxlen:
            return None
        return (len(stamps_ns) - 1) * NS / (stamps_ns[-1] - stamps_ns[0])

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                with UsbCamera(self._name, self._camera) as usb:
                    self._relay(usb)
            except CameraError as error:
                self.fault = error
                self._stamps_ns.clear()
                self._closing.wait(_RETRY_S)

    def _relay(self, usb: UsbCamera) -> None:
        silence_s = max(MAX_SILENCE_S, 3 / self._camera.fps)
        due_s, last_ns = time.monotonic() + PATIENCE_S, 0
        while not self._closing.is_set():
            frame = usb.next_frame(_RETRY_S)
            if frame and frame.captured_ns > last_ns:
                self._deliver(frame)
                due_s, last_ns = time.monotonic() + silence_s, frame.captured_ns
                self._stamps_ns.append(last_ns)
                self.frames += 1
                self.fault = None
            elif time.monotonic() > due_s:
                self.fault = usb.silent()
                self._stamps_ns.clear()
