"""MuJoCo's own renderer, with shadows, reflections and multisampling.

It runs on a GPU where EGL finds one, and otherwise in software.
"""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from demoforge_data.video.h264 import Image, Size
from demoforge_sim.rendering.gl_context import make_contexts
from demoforge_sim.rendering.lens import Pinhole

_FLAG = mujoco.mjtRndFlag
_EFFECTS = _FLAG.mjRND_CULL_FACE, _FLAG.mjRND_SKYBOX, _FLAG.mjRND_SHADOW, _FLAG.mjRND_REFLECTION
_MAX_GEOMS = 5000
_SHOWN, _HIDDEN = 0, 5


def check_gl() -> str:
    """Return the name of the driver that would draw, or raise NoGlError."""
    model = mujoco.MjModel.from_xml_string("<mujoco/>")
    renderer = OpenGlRenderer(model, mujoco.MjData(model), Size(16, 16))
    renderer.close()
    return renderer.driver


class OpenGlRenderer:
    """Draws a model as its data poses it. Use it on the thread that made it."""

    def __init__(self, model: Any, data: Any, size: Size) -> None:
        self._model, self._data = model, data
        model.vis.global_.offwidth, model.vis.global_.offheight = size
        model.vis.quality.offsamples, model.vis.quality.shadowsize = 4, 4096
        self._gl, self._context = make_contexts(model, size)
        # Only now is it known that OpenGL can be imported, and for which platform.
        from OpenGL import GL

        self.driver = str(GL.glGetString(GL.GL_RENDERER).decode(errors="replace"))
        self._scene = mujoco.MjvScene(model, _MAX_GEOMS)
        self._scene.flags[:] = 0
        self._scene.flags[[int(flag) for flag in _EFFECTS]] = 1
        self._options = mujoco.MjvOption()
        self._options.sitegroup = self._options.tendongroup = self._options.skingroup = 0
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()

    def upload(self, texture: int) -> None:
        self._gl.make_current()
        mujoco.mjr_uploadTexture(self._model, self._context, texture)

    def draw(self, camera: int, pinhole: Pinhole, visible: NDArray[np.bool_]) -> Image:
        self._gl.make_current()
        context, (width, height) = self._context, pinhole.size
        if width > context.offWidth or height > context.offHeight:
            larger = max(width, context.offWidth), max(height, context.offHeight)
            mujoco.mjr_resizeOffscreen(*larger, context)
        self._model.geom_group[:] = np.where(visible, _SHOWN, _HIDDEN)
        self._camera.fixedcamid, everything = camera, mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, self._data, self._options, None, self._camera, everything, self._scene
        )
        for eye in self._scene.camera:
            _set_frustum(eye, pinhole)
        viewport, image = (
            mujoco.MjrRect(0, 0, width, height),
            np.empty((height, width, 3), np.uint8),
        )
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        mujoco.mjr_render(viewport, self._scene, context)
        mujoco.mjr_readPixels(image, None, viewport, context)
        return np.ascontiguousarray(image[::-1])


def _set_frustum(eye: Any, pinhole: Pinhole) -> None:
    (width, height), fx, fy, cx, cy = pinhole
    across, down = eye.frustum_near / fx, eye.frustum_near / fy
    eye.frustum_width, eye.frustum_center = across * width / 2, across * ((width - 1) / 2 - cx)
    eye.frustum_top, eye.frustum_bottom = down * (cy + 0.5), down * (cy + 0.5 - height)
