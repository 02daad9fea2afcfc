"""Draws a scene's cameras off screen."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

import mujoco
import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array, flatten, make_pose
from demoforge_data.take.meta import CameraMeta
from demoforge_data.video.h264 import Image, Size
from demoforge_sim.rendering.appearance import colours_of, drawn_geoms
from demoforge_sim.rendering.lens import Lens
from demoforge_sim.rendering.opengl import OpenGlRenderer
from demoforge_sim.rendering.warp import warp_of

Quality = Literal["fast", "high"]
"""Fast is our rasteriser, which needs no OpenGL. High is MuJoCo's own renderer."""
Placer = Callable[[Any, Any, Array], None]
"""Poses a model's data in a state."""

RASTERISER = "demoforge's rasteriser"


@dataclass(frozen=True)
class Labels:
    """What each pixel shows."""

    geoms: NDArray[np.int32]
    """The geom's number in the model, or -1 where there is nothing."""
    depth: NDArray[np.float32]
    """Metres along the camera's axis, or zero."""
    normals: Image
    """In the camera's frame, with -1 to 1 spread over 0 to 255, or zero."""


def place(model: Any, data: Any, qpos: Array) -> None:
    """Set `qpos`, and compute as much as an image needs."""
    data.qpos = qpos
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    mujoco.mj_camlight(model, data)


class Renderer:
    """Renders a model's cameras. Give each thread its own: posing and drawing release the GIL.

    `model` is its own copy. After moving a camera or a light in that, call `pose`. After any other
    change to its look, call `refresh` too. The first image on a machine compiles the rasteriser.

    Args:
        placer: Says what a state is: by default, a qpos.
    """

    def __init__(
        self, model: Any, size: Size, quality: Quality = "fast", placer: Placer = place
    ) -> None:
        # Numba takes a third of a second to import.
        from demoforge_sim.rendering.raster.rasteriser import Rasteriser

        self.size, self.placer = size, placer
        self.model = model = copy.copy(model)
        self.data = mujoco.MjData(model)
        self._drawn = drawn_geoms(model)
        self._opengl = OpenGlRenderer(model, self.data, size) if quality == "high" else None
        self.driver = self._opengl.driver if self._opengl else RASTERISER
        self._rasteriser = Rasteriser(model, self.data, size, exact=quality == "high")
        self._last_rasterised: str | None = None
        self._numbers: dict[str, int] = {}
        self.refresh()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._opengl:
            self._opengl.close()

    def pose(self, state: Array) -> None:
        self.placer(self.model, self.data, state)
        self._last_rasterised = None

    def refresh(self, *textures: int) -> None:
        """Take up changes to the model's look. `textures` are those whose pixels have changed."""
        if self._opengl:
            for texture in textures:
                self._opengl.upload(texture)
        colours = colours_of(self.model)
        colours[~self._drawn, 3] = 0
        self.visible: NDArray[np.bool_] = colours[:, 3] > 0
        self._rasteriser.refresh(colours, *textures)
        self._last_rasterised = None

    def render(self, camera: str) -> Image:
        number, lens = self._number(camera), self.lens(camera)
        warp = warp_of(lens) if lens.distortion else None
        pinhole = warp.source if warp else lens.pinhole
        if self._opengl:
            image = self._opengl.draw(number, pinhole, self.visible)
        else:
            image, self._last_rasterised = self._rasteriser.draw(number, pinhole), camera
        return warp.colours(image) if warp else image

    def labels(self, camera: str) -> Labels:
        """Label a camera's pixels. Right after a fast `render`, nothing is drawn again."""
        lens = self.lens(camera)
        warp = warp_of(lens) if lens.distortion else None
        if self._last_rasterised != camera:
            self._rasteriser.draw(self._number(camera), warp.source if warp else lens.pinhole)
            self._last_rasterised = camera
        geoms, depth, normals = self._rasteriser.labels()
        if warp:
            return Labels(warp.labels(geoms), warp.labels(depth), warp.labels(normals))
        return Labels(geoms, depth, normals)

    def lens(self, camera: str) -> Lens:
        return Lens.of(self.model, self._number(camera), self.size)

    def describe(self, camera: str) -> CameraMeta:
        """Give a camera's calibration, counted from the image's corner, and its present pose."""
        (size, fx, fy, cx, cy), distortion = self.lens(camera)
        view = self.data.camera(camera)
        return CameraMeta(
            width=size.width,
            height=size.height,
            fx=fx,
            fy=fy,
            cx=cx + 0.5,
            cy=cy + 0.5,
            pose_at_start=tuple(flatten(make_pose(view.xpos, view.xmat.reshape(3, 3))).tolist()),
            distortion_model=distortion.model if distortion else "",
            distortion=distortion.coefficients if distortion else (),
        )

    def _number(self, camera: str) -> int:
        if camera not in self._numbers:
            self._numbers[camera] = int(self.model.camera(camera).id)
        return self._numbers[camera]
