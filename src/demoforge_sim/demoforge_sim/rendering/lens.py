"""How a camera maps directions to pixels. Everything here is as OpenCV has it.

The middle of the first pixel is at 0, 0, and a camera's frame has x right, y down and z ahead.
"""

import math
from typing import Any, NamedTuple, Self

import mujoco
import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.distortion import Distortion
from demoforge_core.geometry.poses import Array
from demoforge_data.video.h264 import Size

TO_OPENCV = np.diag([1.0, -1.0, -1.0, 1.0])
"""From MuJoCo's camera frame, which looks along -z with +y up."""

_ORTHOGRAPHIC = int(mujoco.mjtProjection.mjPROJ_ORTHOGRAPHIC)
_FISHEYE = int(mujoco.mjtProjection.mjPROJ_FISHEYE)


class Pinhole(NamedTuple):
    """A camera without distortion, in pixels."""

    size: Size
    fx: float
    fy: float
    cx: float
    cy: float

    def matrix(self) -> Array:
        return np.array([(self.fx, 0, self.cx), (0, self.fy, self.cy), (0, 0, 1)])


class Lens(NamedTuple):
    pinhole: Pinhole
    distortion: Distortion | None

    @classmethod
    def of(cls, model: Any, camera: int, size: Size) -> Self:
        """Read a model's camera. As in MuJoCo, a calibrated one is stretched to fill the size."""
        projection = int(model.cam_projection[camera])
        if projection == _ORTHOGRAPHIC:
            name = model.camera(camera).name
            raise DemoforgeError(f"the camera {name!r} is orthographic. Choose another.")
        width, height = size
        fx = fy = height / 2 / math.tan(math.radians(model.cam_fovy[camera]) / 2)
        cx, cy = (width - 1) / 2, (height - 1) / 2
        sensor_width, sensor_height = model.cam_sensorsize[camera].tolist()
        if sensor_height:
            pixels_a_metre = np.tile((width / sensor_width, height / sensor_height), 2)
            fx, fy, leftward, upward = (model.cam_intrinsic[camera] * pixels_a_metre).tolist()
            cx, cy = cx - leftward, cy - upward
        distortion = Distortion.of(model.cam_distortion[camera].tolist(), projection == _FISHEYE)
        return cls(Pinhole(size, fx, fy, cx, cy), distortion)

    def project(self, points: Array) -> Array:
        """Give the pixels of points in the camera's frame. The last axis holds coordinates."""
        _, fx, fy, cx, cy = self.pinhole
        flat = points[..., :2] / points[..., 2:]
        flat = self.distortion.apply(flat) if self.distortion else flat
        return np.asarray(flat * (fx, fy) + (cx, cy))
