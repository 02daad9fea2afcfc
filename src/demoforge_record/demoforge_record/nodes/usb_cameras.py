"""Publishes the USB cameras of a cameras file, each frame stamped with its capture."""

import time
from collections.abc import Callable
from operator import itemgetter

from sensor_msgs.msg import CameraInfo, CompressedImage

from demoforge_core.config.base import Config
from demoforge_core.config.real_cameras import COMPRESSED, RealCamera, info_beside, load_cameras
from demoforge_core.streams.limits import RATE_TOLERANCE
from demoforge_record.cameras.frames import CapturedFrame
from demoforge_record.cameras.supervisor import CameraSupervisor
from demoforge_ros import topics
from demoforge_ros.messages import encode
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.spin import run

_WATCH_S = 0.1
_FRAMES_QUEUED = 30
_CLOCK_READINGS = 3


class UsbCamerasConfig(Config):
    cameras: str = ""
    """A cameras file. Those of its cameras that have a device are published."""


class _CameraPort:
    def __init__(self, node: RigNode, name: str, camera: RealCamera) -> None:
        self._node, self._camera = node, camera
        self._frame = node.frame(topics.CAMERA_FRAME, name)
        image, info = camera.image + COMPRESSED, info_beside(camera.image)
        self._images = node.create_publisher(CompressedImage, image, _FRAMES_QUEUED)
        self._infos = node.create_publisher(CameraInfo, info, _FRAMES_QUEUED)
        self._info = encode.camera_info(camera.size, camera.calibration)
        self.supervisor = CameraSupervisor(name, camera, self._publish)

    def health(self) -> Health:
        supervisor, fps = self.supervisor, self._camera.fps
        if fault := supervisor.fault:
            return Health.error(str(fault))
        if not supervisor.frames:
            return Health.waiting("the first frame", str(self._camera.device))
        if (supervisor.rate_hz() or fps) < fps * (1 - RATE_TOLERANCE):
            return Health.warning(
                f"slower than {fps:g} fps, which damages takes. Add light, since dim light "
                "lengthens the exposure, or lower its fps"
            )
        return Health("capturing")

    def _publish(self, frame: CapturedFrame) -> None:
        stamp_ns = frame.captured_ns + _clock_offset_ns(self._node)
        image = encode.jpeg(frame.jpeg, stamp_ns, self._frame)
        self._info.header = image.header
        self._infos.publish(self._info)
        self._images.publish(image)


class UsbCameras(RigNode):
    def __init__(self) -> None:
        super().__init__("usb_cameras")
        cameras = load_cameras(Parameters(self, UsbCamerasConfig()).value.cameras)
        self._ports = {
            name: _CameraPort(self, name, camera)
            for name, camera in cameras.items()
            if camera.device
        }
        if self._ports:
            self.every(_WATCH_S, self._refuse_unusable)

    def health(self) -> Health:
        if not self._ports:
            return Health("idle, as every camera has its own driver")
        return Health.of_all({name: port.health() for name, port in self._ports.items()})

    def close(self, hurried: Callable[[], bool]) -> None:
        for port in self._ports.values():
            port.supervisor.close()

    def _refuse_unusable(self) -> None:
        """End the launch for a camera that has never worked. One that has is waited for."""
        for port in self._ports.values():
            if (fault := port.supervisor.fault) and not port.supervisor.frames:
                raise fault


def _clock_offset_ns(node: RigNode) -> int:
    """Measure how far the rig's clock is ahead of the monotonic one, where least was in between."""
    readings = []
    for _ in range(_CLOCK_READINGS):
        before_ns, now_ns, after_ns = time.monotonic_ns(), node.now_ns(), time.monotonic_ns()
        readings.append((after_ns - before_ns, now_ns - (before_ns + after_ns) // 2))
    return min(readings, key=itemgetter(0))[1]


def main() -> None:
    run(UsbCameras)
