"""A robot on a bare floor, with a cube that can be put anywhere for it to lift."""

from functools import cached_property
from typing import Any

import mujoco
import numpy as np
from transforms3d.quaternions import mat2quat

from demoforge_control.controller.config import ControllerConfig, load_controller_config
from demoforge_core.geometry.poses import Array, Pose, make_pose
from demoforge_core.robot.description import RobotDescription
from demoforge_core.task.objects import Floor
from demoforge_robot.ik.path import PathIk
from demoforge_robot.kinematics.chain import chain_in_scene, check_joints
from demoforge_robot.model.assembly import FLANGE_SITE, compile_spec
from demoforge_sim.physics.arm import SimArm
from demoforge_sim.scene.assembly import stand_robot

CAMERA = "view"
LARGEST_CUBE_M = 0.04

_COMMAND_TICKS = 10
_DENSITY = 1000.0
_OVERLAP_M = 0.0005
_PARKED = (0.0, 0.0, 100.0)
_HIDDEN_GROUP = 3
_SHELF_BIT = 1 << 20
"""The cube's shelf collides with nothing else, so that fingers of any length can pass it."""


class Bench:
    """The scene in which a robot is checked."""

    def __init__(self, robot: RobotDescription) -> None:
        spec = stand_robot(robot.name, robot, Floor())
        spec.worldbody.add_camera(name=CAMERA)
        _add_cube(spec)
        self.robot = robot
        self.model: Any = compile_spec(spec)
        self.data: Any = mujoco.MjData(self.model)
        self.arms = {name: BenchArm(self, name) for name in robot.arms}
        self.reset()

    def reset(self) -> None:
        """Send every arm home, and put the cube away."""
        mujoco.mj_resetData(self.model, self.data)
        for arm in self.arms.values():
            arm.sim.go_home()
        self.put_cube(make_pose(_PARKED), LARGEST_CUBE_M)
        mujoco.mj_forward(self.model, self.data)

    def run(self, seconds: float) -> None:
        for _ in range(round(seconds / self.model.opt.timestep)):
            mujoco.mj_step(self.model, self.data)
            for arm in self.arms.values():
                arm.sim.servo.tick()

    def put_cube(self, world_T_cube: Pose, side_m: float) -> None:
        """Stand the cube on its shelf. It is as dense as water."""
        cube, mass = self.model.body("cube"), _DENSITY * side_m**3
        self.model.geom("cube").size = side_m / 2
        cube.mass, cube.inertia = mass, mass * side_m**2 / 6
        position = world_T_cube[:3, 3]
        self.data.joint("cube").qpos = (*position, *mat2quat(world_T_cube[:3, :3]))
        self.data.mocap_pos[self.model.body("shelf").mocapid] = position - (0, 0, side_m / 2)

    def squeeze_n(self) -> float:
        """Measure how hard the cube is pressed from each side."""
        force, total = np.empty(6), 0.0
        for contact in np.flatnonzero(
            (self.data.contact.geom == self.model.geom("cube").id).any(axis=1)
        ):
            mujoco.mj_contactForce(self.model, self.data, contact, force)
            total += force[0]
        return total / 2


class BenchArm:
    """One arm on the bench, with its kinematics and the controller's limits for it."""

    def __init__(self, bench: Bench, name: str) -> None:
        self.bench, self.name, self.description = bench, name, bench.robot.arms[name]
        model = bench.model
        check_joints(model, f"{name}/", self.description)
        self.sim = SimArm(model, bench.data, name, self.description, "feed_forward")
        self.chain = chain_in_scene(model, name, self.description)
        self.home = np.array(self.description.home)
        self.flange: int = model.body(f"{name}/{FLANGE_SITE}").id
        self.palm: int = model.body_weldid[self.flange]
        self.hand = descendants(model, self.palm)

    @cached_property
    def ik(self) -> PathIk:
        return PathIk(self.chain)

    @cached_property
    def limits(self) -> ControllerConfig:
        return load_controller_config().for_arm(self.chain)

    def place(self, joints: Array) -> None:
        """Put the arm at rest in a posture, with the rest of the bench reset."""
        self.bench.reset()
        self.sim.put(joints)
        self.sim.aim(joints, 0.0, ramp_ticks=0)
        mujoco.mj_forward(self.bench.model, self.bench.data)

    def command(self, joints: Array, gripper: float) -> None:
        """Send one command as a controller would, and run until the next is due."""
        self.sim.aim(joints, gripper, _COMMAND_TICKS)
        self.bench.run(self.period_s)

    @property
    def period_s(self) -> float:
        return float(_COMMAND_TICKS * self.bench.model.opt.timestep)

    def overlaps(self, with_other_arms: bool = True) -> list[str]:
        """Say what this arm's links now press into. The parts of its hand may touch one another."""
        model, contact, found = self.bench.model, self.bench.data.contact, []
        for bodies in model.geom_bodyid[contact.geom[contact.dist < -_OVERLAP_M]]:
            names = [model.body(body).name for body in bodies]
            owners = {name.partition("/")[0] for name in names} & set(self.bench.arms)
            if self.name not in owners or self.hand[bodies].all():
                continue
            if with_other_arms or len(owners) == 1:
                own, other = sorted(names, key=lambda name: not name.startswith(f"{self.name}/"))
                found.append(f"{own} touches {'the floor' if other == 'world' else other}")
        return list(dict.fromkeys(found))


def descendants(model: Any, body: int) -> Any:
    """Mark a body and all that it carries."""
    marked = np.arange(model.nbody) == body
    # MuJoCo numbers a parent before its children.
    for child in range(body + 1, model.nbody):
        marked[child] = marked[model.body_parentid[child]]
    return marked


def _add_cube(spec: Any) -> None:
    box, half = mujoco.mjtGeom.mjGEOM_BOX, LARGEST_CUBE_M / 2
    cube = spec.worldbody.add_body(name="cube", pos=_PARKED)
    cube.add_freejoint(name="cube")
    bits = {"contype": 1 | _SHELF_BIT, "conaffinity": 1}
    cube.add_geom(name="cube", type=box, size=(half, half, half), group=_HIDDEN_GROUP, **bits)
    shelf = spec.worldbody.add_body(name="shelf", mocap=True)
    bits = {"contype": 0, "conaffinity": _SHELF_BIT}
    shelf.add_geom(type=box, pos=(0, 0, -half), size=(0.1, 0.1, half), group=_HIDDEN_GROUP, **bits)
