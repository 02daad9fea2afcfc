"""MuJoCo's own window, showing states that come from elsewhere."""

import copy
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import mujoco

from demoforge_core.errors import DemoforgeError
from demoforge_core.poses import Array
from demoforge_sim.renderer import place

_CLOSE_S = 10.0


def check_display() -> None:
    """MuJoCo would end the whole process if it could not open its window."""
    import glfw

    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise DemoforgeError("the viewer needs a display, and DISPLAY is not set.")
    if not glfw.init():
        raise DemoforgeError(f"the viewer cannot open the display {os.environ.get('DISPLAY')}.")


@contextmanager
def open_window(model: Any) -> Iterator[Callable[[Array], bool]]:
    """Gives a function that shows a qpos, and returns false once the window has been closed."""
    from mujoco import viewer

    check_display()
    # The window's controls edit the model, which must not change the physics.
    model = copy.copy(model)
    data = mujoco.MjData(model)
    before = set(threading.enumerate())
    handle = viewer.launch_passive(model, data, show_left_ui=False, show_right_ui=False)
    threads = [t for t in threading.enumerate() if t not in before]

    def show(qpos: Array) -> bool:
        if handle.is_running():
            with handle.lock():
                place(model, data, qpos)
            handle.sync()
        return bool(handle.is_running())

    try:
        yield show
    finally:
        handle.close()
        # Python crashes if it exits while the window's thread is still drawing.
        for thread in threads:
            thread.join(_CLOSE_S)
