"""Checks how fast images are rendered, and whether there is OpenGL for the high quality."""

import os
from collections.abc import Iterator

from demoforge._doctor.finding import Finding
from demoforge._doctor.probe import ProbeError, probe

_INSTALL = "`sudo apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri libgl1`"
_SLOW_FPS = 10


def check() -> Iterator[Finding]:
    opengl = _opengl()
    yield opengl
    # A backend that MuJoCo does not know stops it from being imported at all.
    if opengl.status != "issue":
        yield _speed()


def _opengl() -> Finding:
    backend = os.environ.get("MUJOCO_GL")
    try:
        return Finding("OpenGL", "ok", probe("-m", "demoforge._doctor.gl_probe", "driver").strip())
    except ProbeError as error:
        if backend:
            fix = f"Unset MUJOCO_GL={backend}, or install it: {_INSTALL}."
            return Finding("OpenGL", "issue", str(error), fix)
        fix = f"Only --quality high and the viewer need it. To install it: {_INSTALL}."
        return Finding("OpenGL", "warning", str(error), fix)


def _speed() -> Finding:
    try:
        fps = float(probe("-m", "demoforge._doctor.gl_probe", "speed"))
    except ProbeError as error:
        return Finding("Speed", "issue", str(error), "Install it again: `pip install -U numba`.")
    speed = f"{fps:.0f} images a second of a test scene at 640x480"
    if fps < _SLOW_FPS:
        return Finding("Speed", "warning", speed, "Pass a smaller --video-size, or --no-video.")
    return Finding("Speed", "ok", speed)
