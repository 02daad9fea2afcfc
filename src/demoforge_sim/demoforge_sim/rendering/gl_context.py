"""An OpenGL context that needs no display."""

import os
import warnings
from typing import Any

import mujoco

from demoforge_core.errors import DemoforgeError
from demoforge_data.video.h264 import Size

INSTALL_GL = "sudo apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri libgl1"


class NoGlError(DemoforgeError):
    """This machine cannot render."""


def use_one_thread() -> None:
    """Keep software GL to one thread, as workers use the cores better. Call it before any GL."""
    os.environ.setdefault("LP_NUM_THREADS", "0")


def make_contexts(model: Any, size: Size) -> tuple[Any, Any]:
    """Make OpenGL's context and MuJoCo's: with EGL, unless MUJOCO_GL chooses otherwise."""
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
