"""One camera's view of one frame. Nothing is drawn until a writer asks, and nothing twice."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.distortion import PLUMB_BOB, Distortion
from demoforge_core.geometry.poses import Array, Pose, invert, make_pose
from demoforge_data.video.h264 import Image
from demoforge_sim.rendering.lens import TO_OPENCV
from demoforge_sim.rendering.renderer import Labels
from demoforge_sim.synthetic.lidar import Lidar
from demoforge_sim.synthetic.motion import motion_vectors
from demoforge_sim.synthetic.stage import Stage


@dataclass(frozen=True)
class Capture:
    """One camera's view of one frame. Its arrays are copies, so a writer may draw on one."""

    stage: Stage
    camera: str
    take: str
    variant: int
    frame: int
    time_s: float
    lidar: Lidar
    states: tuple[Array, Array]
    """Those of the frame before, and of this one."""
    classes: tuple[str, ...] = ()
    """A class's number is its place here, from 1."""

    @property
    def rgb(self) -> Image:
        return self._rgb.copy()

    @property
    def depth(self) -> NDArray[np.float32]:
        return self._labels.depth.copy()

    @property
    def normals(self) -> Image:
        return self._labels.normals.copy()

    @property
    def instances(self) -> NDArray[np.uint8]:
        """Each pixel's number among `stage.instances`."""
        return np.append(self.stage.numbers, np.uint8(0))[self._labels.geoms]

    @property
    def motion_vectors(self) -> NDArray[np.float32]:
        """How many pixels each point has moved since the frame before: right, and down."""
        return motion_vectors(self.stage.renderer, self.camera, self._labels, *self.states)

    @property
    def pose(self) -> Pose:
        """The camera's pose in the world. It looks along its -z, with +y up."""
        view = self.stage.data.camera(self.camera)
        return make_pose(view.xpos, view.xmat.reshape(3, 3))

    @property
    def intrinsics(self) -> Array:
        """The camera matrix, as in OpenCV: the middle of the first pixel is at 0, 0."""
        return self.stage.renderer.lens(self.camera).pinhole.matrix()

    @property
    def distortion(self) -> Distortion:
        """The lens's model and coefficients, as ROS has them."""
        return self.stage.renderer.lens(self.camera).distortion or Distortion(PLUMB_BOB, (0.0,) * 5)

    @property
    def extrinsics(self) -> Pose:
        """The transform from the world to OpenCV's camera frame: x right, y down, z ahead."""
        return TO_OPENCV @ invert(self.pose)

    @property
    def ranges(self) -> Array:
        model = self.stage.model
        model.geom_group[:] = ~self.stage.renderer.visible
        return self.lidar.scan(model, self.stage.data, self.lidar.pose(self.pose))

    def body_pose(self, body: int) -> Pose:
        return make_pose(self.stage.data.xpos[body], self.stage.data.xmat[body].reshape(3, 3))

    def class_number(self, kind: str) -> int:
        return self.classes.index(kind) + 1

    @cached_property
    def _rgb(self) -> Image:
        return self.stage.renderer.render(self.camera)

    @cached_property
    def _labels(self) -> Labels:
        return self.stage.renderer.labels(self.camera)
