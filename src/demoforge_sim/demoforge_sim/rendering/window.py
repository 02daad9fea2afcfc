"""MuJoCo's own window, showing states that come from elsewhere."""

import copy
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import mujoco

from demoforge_core.errors import DemoforgeError
from demoforge_sim.rendering.gl_context import INSTALL_GL
from demoforge_sim.rendering.renderer import place

_CLOSE_S = 10.0
_NO_DISPLAY = "Run it on a desktop, or leave the viewer off."


def check_display() -> None:
    """Raise if no window can be opened. MuJoCo would end the whole process instead."""
    display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if not display:
        raise DemoforgeError(f"the viewer needs a display, and DISPLAY is not set. {_NO_DISPLAY}")
    import glfw

    # GLFW also reports each failure as a warning.
    with warnings.catch_warnings(action="ignore"):
        if not glfw.init():
            raise DemoforgeError(f"the viewer cannot open the display {display}. {_NO_DISPLAY}")
        glfw.window_hint(glfw.VISIBLE, False)
        trial = glfw.create_window(1, 1, "", None, None)
        glfw.default_window_hints()
    if not trial:
        raise DemoforgeError(f"the display {display} offers no OpenGL. Install it: {INSTALL_GL}")
    glfw.destroy_window(trial)


@contextmanager
def open_window(
    model: Any, pose: Callable[[Any, Any, Any], None] = place
) -> Iterator[Callable[[Any], bool]]:
    """Yield a function that shows a state, and returns false once the window has been closed.

    A state is what `pose` puts into a model and its data: by default, a qpos.
    """
    check_display()
    from mujoco import viewer

    # The window's controls edit the model, which must not change the physics.
    model = copy.copy(model)
    data = mujoco.MjData(model)
    before = set(threading.enumerate())
    handle = viewer.launch_passive(model, data, show_left_ui=False, show_right_ui=False)
    threads = [t for t in threading.enumerate() if t not in before]
    with handle.lock():
        mujoco.mjv_defaultFreeCamera(model, handle.cam)

    def show(state: Any) -> bool:
        if handle.is_running():
            with handle.lock():
                pose(model, data, state)
            handle.sync()
        return bool(handle.is_running())

    try:
        yield show
    finally:
        handle.close()
        # Python crashes if it exits while the window's thread is still drawing.
        for thread in threads:
            thread.join(_CLOSE_S)
