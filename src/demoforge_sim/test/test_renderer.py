"""Pictures of a scene, and what a machine that cannot make them is told."""

import os
import subprocess
import sys

import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import invert, unflatten
from demoforge_data.video.h264 import Size
from demoforge_sim.rendering.gl_context import INSTALL_GL
from demoforge_sim.rendering.renderer import Renderer
from demoforge_sim.rendering.window import check_display

CHECK = """
{}
from demoforge_sim.rendering.gl_context import NoGlError
from demoforge_sim.rendering.opengl import check_gl
try:
    check_gl()
except NoGlError as error:
    print(error)
"""
# PyOpenGL loads its libraries through this, so hiding them here is as if they were not installed.
HIDE_GL = """
import ctypes
load = ctypes.CDLL.__init__
def hide(self, name, *rest, **options):
    load(self, "absent.so" if "GL" in str(name) else name, *rest, **options)
ctypes.CDLL.__init__ = hide
"""


def test_objects_appear_where_the_described_camera_projects_them(simulation):
    with Renderer(simulation.model, Size(320, 180)) as renderer:
        renderer.pose(simulation.data.qpos)
        image, camera = renderer.render("cam1").astype(int), renderer.describe("cam1")
    assert image.shape == (180, 320, 3)

    def colour_at(point):
        x, y, z, _ = invert(unflatten(np.array(camera.pose_at_start))) @ (*point, 1)
        return image[int(camera.cy + camera.fy * y / z), int(camera.cx - camera.fx * x / z)]

    red, green, blue = colour_at(simulation.data.body("object-carrot").xpos)
    assert red > 1.5 * green > 6 * blue
    red, green, blue = colour_at(np.add(simulation.data.body("object-pot").xpos, (0.093, 0, 0.08)))
    assert blue > 1.3 * green > 2 * red


@pytest.mark.parametrize(
    ("prelude", "settings", "fix"),
    [
        (HIDE_GL, {}, "Install it"),
        ("", {"MUJOCO_GL": "glfw"}, "Unset MUJOCO_GL=glfw, or install it"),
    ],
    ids=["no libraries", "a backend that needs a display"],
)
def test_without_gl_one_line_says_what_to_install(prelude, settings, fix):
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "MUJOCO_GL", "PYOPENGL_PLATFORM")
    env = {name: value for name, value in os.environ.items() if name not in unset} | settings
    command = [sys.executable, "-c", CHECK.format(prelude)]
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    (line,) = result.stdout.splitlines()
    assert line.startswith("no OpenGL to render with")
    assert line.endswith(f"{fix}: {INSTALL_GL}")
    assert "Traceback" not in result.stderr


def test_the_viewer_says_that_it_needs_a_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(DemoforgeError, match=r"DISPLAY is not set\. Run it on a desktop"):
        check_display()
