"""Small models, and tasks that use them."""

import numpy as np
import trimesh
import yaml
from PIL import Image

from demoforge_core.task import load_task
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.assembly import build_scene

DRAWER = """
  <geom type="box" size=".1 .1 .005" pos="0 0 .005"/>
  <geom type="box" size=".1 .1 .005" pos="0 0 .135"/>
  <geom type="box" size=".1 .005 .07" pos="0 .095 .07"/>
  <geom type="box" size=".1 .005 .07" pos="0 -.095 .07"/>
  <body name="drawer" pos="0 0 .015">
    <joint name="slide" type="slide" axis="1 0 0" range="0 .16" damping="5"/>
    <geom type="box" size=".095 .085 .003"/>
    <geom type="box" size=".003 .085 .03" pos=".095 0 .03"/>
  </body>
"""
"""A cabinet's contents. Its top is at 0.14 m, and the drawer's floor at 0.018 m."""
CABINET = f"""
<mujoco>
  <worldbody>
    <geom type="plane" size="1 1 1"/>
    <body name="carcass" pos="1 1 0"><freejoint/>{DRAWER}</body>
  </worldbody>
  <actuator><position joint="slide" kp="1000"/></actuator>
</mujoco>
"""
CUBE = {"parts": [{"shape": "box", "size": [0.02] * 3}]}
CAN = {"parts": [{"shape": "cylinder", "size": [0.025, 0.035]}]}
FIXED_CABINET = {"model": "cabinet.xml", "fixed": True}


def write_task(folder, objects, layout, **keys):
    """A floating gripper's task, with cabinet.xml beside it."""
    (folder / "cabinet.xml").write_text(CABINET)
    task = {"name": "own", "instruction": "Do it", "robot": "floating", "objects": objects}
    task |= {"layouts": {"only": layout}, "placement": {"settle_s": 0.1}}
    task |= {"success": [{"test": "gripper_closed", "arm": "arm"}]}
    (path := folder / "own.yaml").write_text(yaml.safe_dump(task | keys))
    return path


def simulate(folder, objects, layout, **keys):
    task = load_task(write_task(folder, objects, layout, **keys))
    simulation = Simulation(task, build_scene(task))
    simulation.reset("", 0, 0)
    return simulation


def painted(mesh):
    """Give a mesh a texture that is red above and blue below."""
    pixels = np.zeros((8, 8, 3), np.uint8)
    pixels[:4, :, 0] = pixels[4:, :, 2] = 255
    height = (mesh.vertices[:, 2] - mesh.bounds[0, 2]) / mesh.extents[2]
    uv = np.column_stack([np.full(len(height), 0.5), 0.1 + 0.8 * height])
    mesh.visual = trimesh.visual.TextureVisuals(uv, image=Image.fromarray(pixels))
    return mesh


def mug():
    """64 mm across and 70 mm high, with its origin under it and its handle along x."""
    outline = [(0, 0), (0.032, 0), (0.032, 0.07), (0.028, 0.07), (0.028, 0.005), (0, 0.005)]
    handle = trimesh.creation.torus(0.013, 0.004, major_sections=12, minor_sections=6)
    handle.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0)))
    handle.apply_translation((0.046, 0, 0.038))
    return painted(trimesh.creation.revolve(outline, sections=24) + handle)
