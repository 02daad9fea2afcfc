"""Prints the OpenGL `driver`, or the `speed` of the fast quality in a scene as heavy as a robot."""

import os
import sys

import mujoco

from demoforge._doctor.rates import images_a_second
from demoforge_data.video.h264 import Size
from demoforge_sim.rendering.gl_context import NoGlError
from demoforge_sim.rendering.opengl import check_gl

_BALLS = "".join(
    f'<geom size="0.04" pos="{x / 10} {y / 10} 0"/>' for x in range(-7, 8) for y in range(-7, 8)
)
_SCENE = f"""
<mujoco><worldbody>
  <camera name="above" pos="0 0 2"/><light pos="0 0 3"/><geom type="plane" size="2 2 1"/>{_BALLS}
</worldbody></mujoco>
"""

if __name__ == "__main__":
    try:
        if sys.argv[1] == "driver":
            print(check_gl())
        else:
            model = mujoco.MjModel.from_xml_string(_SCENE)
            print(images_a_second(model, model.qpos0, "above", Size(640, 480), seconds=0.3))
    # Each GL backend fails in its own way.
    except Exception as error:  # noqa: BLE001
        cause = error.__context__ if isinstance(error, NoGlError) else error
        print(f"cannot render ({cause})", file=sys.stderr, flush=True)
        # A half-made context would have the last word as it is collected.
        os._exit(1)
