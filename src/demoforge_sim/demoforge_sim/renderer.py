"""Draws a scene's cameras off screen, with no display and no GPU."""

import math
import os
import warnings
from typing import Any, Self

import mujoco
import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.poses import Array, flatten, make_pose
from demoforge_data.meta import CameraMeta
from demoforge_data.video import Image, Size

INSTALL_GL = "sudo apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri libgl1"
_MAX_GEOMS = 5000


class NoGlError(DemoforgeError):
    """This machine cannot render."""


def check_gl() -> None:
    with Renderer(mujoco.MjModel.from_xml_string("<mujoco/>"), Size(16, 16)):
        pass


class Renderer:
    """Use it on the thread that made it."""

    def __init__(self, model: Any, size: Size) -> None:
        self._size = size
        self.model = model
        self.data = mujoco.MjData(model)
        # In software, multisampling, shadows and reflections cost ten times the picture itself.
        model.vis.global_.offwidth, model.vis.global_.offheight = size
        model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
        self._scene = mujoco.MjvScene(model, _MAX_GEOMS)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = 0
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = 0
        self._gl, self._context = _make_contexts(model, size)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._options = mujoco.MjvOption()
        self._options.sitegroup = 0
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()

    def pose(self, qpos: Array) -> None:
        place(self.model, self.data, qpos)

    def render(self, camera: str) -> Image:
        self._camera.fixedcamid = self.model.camera(camera).id
        self._gl.make_current()
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self.model, self.data, self._options, None, self._camera, everything, self._scene
        )
        viewport = mujoco.MjrRect(0, 0, *self._size)
        image = np.empty((self._size.height, self._size.width, 3), np.uint8)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(image, None, viewport, self._context)
        return np.ascontiguousarray(image[::-1])

    def describe(self, camera: str) -> CameraMeta:
        """The intrinsics, and the camera's present pose."""
        width, height = self._size
        focal = height / 2 / math.tan(math.radians(self.model.camera(camera).fovy[0]) / 2)
        view = self.data.camera(camera)
        pose = tuple(flatten(make_pose(view.xpos, view.xmat.reshape(3, 3))).tolist())
        centre = {"cx": width / 2, "cy": height / 2}
        return CameraMeta(
            width=width, height=height, fx=focal, fy=focal, pose_at_start=pose, **centre
        )


def place(model: Any, data: Any, qpos: Array) -> None:
    """Compute as much as a picture needs."""
    data.qpos = qpos
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    mujoco.mj_camlight(model, data)


def _make_contexts(model: Any, size: Size) -> tuple[Any, Any]:
    """OpenGL's and MuJoCo's. EGL, unless MUJOCO_GL chose otherwise before MuJoCo was imported."""
    backend = os.environ.get("MUJOCO_GL")
    try:
        # GLFW only warns that it has no display. MuJoCo's context is the first thing to fail.
        with warnings.catch_warnings(action="ignore"):
            if backend:
                gl = mujoco.GLContext(*size)
            else:
                from mujoco import egl

                gl = egl.GLContext(*size)
            gl.make_current()
        return gl, mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
    # PyOpenGL reports a missing library in many ways, and its own errors cannot be imported first.
    except Exception as error:  # noqa: BLE001
        fix = f"Unset MUJOCO_GL={backend}, or install it" if backend else "Install it"
        raise NoGlError(f"no OpenGL to render with ({error}). {fix}: {INSTALL_GL}") from None
