"""A tiny file that is built as robosuite's are, and the real ones where they are installed."""

import json
from pathlib import Path

import h5py
import mujoco
import numpy as np
import pytest
from PIL import Image

REAL_ASSETS = Path(__file__).parents[2] / ".robosuite/robosuite/models/assets"
needs_robosuite = pytest.mark.skipif(
    not REAL_ASSETS.is_dir(), reason="robosuite's files are not installed: make robosuite"
)
RECORDED_ASSETS = "/home/someone/robosuite/robosuite/models/assets"
STEPS = 40
TABLE_Z = 0.8
LIFT_M = 0.1

_DRAWN = 'group="1" contype="0" conaffinity="0"'
# A gantry with a wrist. At zero its tool points down, 0.3 m before the base and 0.2 m above it.
_ROBOT = """
<body name="robot{n}_base" pos="{base}" euler="0 0 {yaw}">
 <inertial pos="0 0 0" mass="0" diaginertia="0 0 0"/>
 <body name="mount{n}_base"><geom type="box" size=".05 .05 .39" pos="0 0 -.41"/></body>
 <body name="robot{n}_link0">
  <geom name="robot{n}_plate" type="mesh" mesh="plate" {drawn}/>
  <body name="robot{n}_link1" pos=".3 0 .3">
   <inertial pos="0 0 0" mass="1" diaginertia=".01 .01 .01"/>
   <joint name="robot{n}_x" type="slide" axis="1 0 0" range="-.4 .4" armature="1"/>
   <joint name="robot{n}_y" type="slide" axis="0 1 0" range="-.4 .4" armature="1"/>
   <joint name="robot{n}_z" type="slide" axis="0 0 1" range="-.4 .4" armature="1"/>
   <joint name="robot{n}_yaw" axis="0 0 1" range="-4 4" armature=".1"/>
   <joint name="robot{n}_pitch" axis="0 1 0" range="-1 1" armature=".1"/>
   <joint name="robot{n}_roll" axis="1 0 0" range="-1 1" armature=".1"/>
   <body name="robot{n}_right_hand" quat="0 1 0 0">
    <camera name="robot{n}_eye_in_hand" pos=".05 0 0" quat="0 1 0 0" fovy="75"/>
    <body name="gripper{n}_right_gripper" euler="0 0 -1.5708">
     <geom type="box" size=".05 .01 .02"/><geom type="box" size=".05 .01 .02" {drawn}/>
     <body name="gripper{n}_eef" pos="0 0 .1"><site name="gripper{n}_grip_site"/></body>
     <body name="gripper{n}_left" pos=".005 0 .09">
      <joint name="gripper{n}_j1" type="slide" axis="1 0 0" range="0 .04" damping="100"
       armature="1"/>
      <geom type="box" size=".005 .01 .02" friction="2 .05 .0001"/>
     </body>
     <body name="gripper{n}_right" pos="-.005 0 .09">
      <joint name="gripper{n}_j2" type="slide" axis="1 0 0" range="-.04 0" damping="100"
       armature="1"/>
      <geom type="box" size=".005 .01 .02" friction="2 .05 .0001"/>
     </body>
    </body>
   </body>
  </body>
 </body>
</body>
"""
_AXES = ("x", "y", "z", "yaw", "pitch", "roll")
_WORLD = """
<mujoco model="base">
 <compiler angle="radian" meshdir="meshes/" {old_compiler}/>
 <option cone="elliptic" {old_option}/>
 <asset>
  <mesh name="plate" file="{assets}/robots/gantry/meshes/plate.obj" {shell}/>
  <texture name="wood" type="cube" file="{assets}/arenas/../textures/wood.png"/>
  <material name="wood" texture="wood"/>
 </asset>
 <worldbody>
  <geom name="floor" type="plane" size="3 3 .1"/>
  <light pos="1 1 3" dir="-.2 -.2 -1"/>
  <camera name="sideview" pos="0 1 1.2" xyaxes="-1 0 0 0 -.4 1"/>
  <camera name="agentview" pos=".6 0 1.3" xyaxes="0 1 0 -.7 0 .7"/>
  <body name="table" pos="0 0 .775">
   <geom type="box" size=".25 .4 .025" rgba=".5 .5 0 1"/>
   <geom type="box" size=".25 .4 .025" material="wood" {drawn}/>
  </body>
  {robots}
  <body name="cube_main">
   <joint name="cube_joint0" type="free"/>
   <geom name="cube_g0" type="box" size="{half} {half} {half}" rgba=".5 0 0 1"/>
   <geom type="box" size="{half} {half} {half}" rgba="0 0 1 1" mass="1e-8" {drawn}/>
  </body>
  <body name="Milk_main"><joint name="Milk_joint0" type="free"/><geom size=".02"/></body>
  <body name="cabinet_main" pos="{cabinet_x} .3 .83" euler="0 0 .5">
   <geom type="box" size=".04 .04 .005" pos="0 0 -.025"/>
   <body name="cabinet_drawer">
    <joint name="cabinet_slide" type="slide" axis="0 1 0" range="-.1 0" damping="5"/>
    <geom type="box" size=".03 .03 .01"/>
   </body>
  </body>
 </worldbody>
 <actuator>{actuators}</actuator>
</mujoco>
"""
_BASES = (("-.3 0 .8", 0.0), (".3 0 .8", np.pi))


def write_assets(folder):
    """Write the scene's files, and return the folder. The plate has no volume."""
    (meshes := folder / "robots/gantry/meshes").mkdir(parents=True)
    corners = "v 0 0 0\nv .1 0 0\nv .1 .1 0\nv 0 .1 0\n"
    (meshes / "plate.obj").write_text(corners + "f 1 2 3\nf 1 3 4\n")
    (folder / "textures").mkdir()
    Image.new("RGB", (8, 8), (150, 100, 50)).save(folder / "textures/wood.png")
    return folder


def model_text(demo=0, arms=1, assets=RECORDED_ASSETS, old=True):
    """Give a demonstration's MJCF. An `old` one has what today's MuJoCo refuses."""
    robots = actuators = ""
    for n, (base, yaw) in enumerate(_BASES[:arms]):
        robots += _ROBOT.format(n=n, base=base, yaw=yaw, drawn=_DRAWN)
        actuators += "".join(f'<motor joint="robot{n}_{a}" ctrlrange="-80 80"/>' for a in _AXES)
        for joint, ends in (("j1", "0 .04"), ("j2", "-.04 0")):
            limits = f'ctrlrange="{ends}" forcerange="-20 20"'
            actuators += f'<position joint="gripper{n}_{joint}" kp="1000" {limits}/>'
    return _WORLD.format(
        old_compiler='coordinate="local" convexhull="true"' * old,
        old_option='collision="all" mpr_iterations="50"' * old,
        shell="" if old else 'inertia="shell"',
        assets=assets,
        drawn=_DRAWN,
        robots=robots,
        actuators=actuators,
        half=cube_half(demo),
        cabinet_x=0.1 + 0.02 * demo,
    )


def cube_half(demo):
    return 0.02 + 0.001 * demo


def cube_start(demo):
    """Give its x, y and yaw."""
    return -0.03 + 0.03 * demo, 0.02 * demo, 0.2 * demo


def write_demos(path, assets, demos=3, arms=1, opens_drawer=False, edit=lambda text: text):
    """Write demonstrations in which the first arm lifts the cube."""
    with h5py.File(path, "w") as file:
        data = file.create_group("data")
        environment = {"type": 1, "env_name": "Lift", "env_kwargs": {"control_freq": 20}}
        data.attrs["env_args"] = json.dumps(environment)
        for demo in range(demos):
            model = mujoco.MjModel.from_xml_string(model_text(demo, arms, assets, old=False))
            group = data.create_group(f"demo_{demo}")
            group.attrs["model_file"] = edit(model_text(demo, arms))
            group["states"], group["actions"] = _lift(model, demo, arms, opens_drawer)
    return path


def _lift(model, demo, arms, opens_drawer):
    data, states, actions = mujoco.MjData(model), [], np.zeros((STEPS, 7 * arms))
    (x, y, yaw), half = cube_start(demo), cube_half(demo)
    actions[:, 6::7], actions[20:, 6] = -1, 1
    for step in range(STEPS):
        over, down, shut, up = (
            np.clip((step - first) / 8, 0, 1) for first in (0, 10, 19, STEPS - 10)
        )
        for axis, position in zip(
            _AXES, (x * over, y * over, (half - 0.2) * down + LIFT_M * up, yaw * over), strict=False
        ):
            data.joint(f"robot0_{axis}").qpos = position
        for n in range(arms):
            gap = 0.04 + (half - 0.0405) * shut if n == 0 else 0.04
            data.joint(f"gripper{n}_j1").qpos, data.joint(f"gripper{n}_j2").qpos = gap, -gap
        if arms > 1:
            data.joint("robot1_z").qpos = 0.3
        turn = (np.cos(yaw / 2), 0, 0, np.sin(yaw / 2))
        data.joint("cube_joint0").qpos = (x, y, TABLE_Z + half + LIFT_M * up, *turn)
        data.joint("Milk_joint0").qpos[:3] = (10, 10, 10 - step / 10)
        data.joint("cabinet_slide").qpos = -0.08 * up if opens_drawer else 0
        states.append([step / 20, *data.qpos, *data.qvel])
    return np.array(states), actions
