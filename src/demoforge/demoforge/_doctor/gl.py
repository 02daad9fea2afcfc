"""Checks whether images can be rendered, and how fast."""

import os
from collections.abc import Iterator

from demoforge._doctor.finding import Finding
from demoforge._doctor.probe import ProbeError, probe

_INSTALL = "`sudo apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri libgl1`"
_SLOW_FPS = 10


def check() -> Iterator[Finding]:
    backend = os.environ.get("MUJOCO_GL")
    try:
        fps = float(probe("-m", "demoforge._doctor.gl_probe"))
    except ProbeError as error:
        fix = f"Unset MUJOCO_GL={backend}, or install it" if backend else "Install it"
        yield Finding("OpenGL", "issue", str(error), f"{fix}: {_INSTALL}.")
        return
    yield Finding("OpenGL", "ok", backend or "egl")
    speed = f"{fps:.0f} images a second of a test scene at 640x480"
    if fps < _SLOW_FPS:
        fix = "Install your GPU's driver, or pass a smaller --video-size, or --no-video."
        yield Finding("Speed", "warning", speed, fix)
    else:
        yield Finding("Speed", "ok", speed)
