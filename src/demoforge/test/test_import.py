import os
import subprocess
import sys

WITHOUT = """
import sys

sys.modules.update(dict.fromkeys(["rclpy", "torch", "viser", "distributed", "OpenGL", "glfw"]))
import demoforge, gymnasium

gymnasium.make("demoforge/stack-v0").reset(seed=0)
print(*(name for name in vars(demoforge) if name[0] != "_" and name not in demoforge.__all__))
"""


def test_it_needs_no_extra_and_no_gl_and_shows_no_other_name():
    environment = {key: value for key, value in os.environ.items() if key != "MUJOCO_GL"}
    result = subprocess.run(
        [sys.executable, "-c", WITHOUT], env=environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout.split()) == (0, []), result.stderr
