"""What the scripted operator sees of the scene."""

from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import (
    Array,
    Pose,
    invert,
    make_pose,
    rotation_matrix,
    unflatten,
)
from demoforge_core.streams.samples import SimState
from demoforge_core.task import TaskDescription
from demoforge_core.task.objects import owner_of
from demoforge_robot.kinematics.jaws import toward_fixed_jaw
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.assembly import TIMESTEP_S, Scene


@dataclass(frozen=True)
class JointMotion:
    """Where a hinge or a slide is, and how it moves whatever goes with it."""

    position: float
    anchor: Array
    axis: Array
    is_hinge: bool

    def carry(self, pose: Pose, change: float) -> Pose:
        if not self.is_hinge:
            return make_pose(pose[:3, 3] + change * self.axis, pose[:3, :3])
        turn = rotation_matrix(change * self.axis)
        return make_pose(self.anchor + turn @ (pose[:3, 3] - self.anchor), turn @ pose[:3, :3])

    def lever(self, pose: Pose) -> float:
        """Give the metres that a pose travels for each unit of the joint's."""
        if not self.is_hinge:
            return 1.0
        return float(np.linalg.norm(np.cross(self.axis, pose[:3, 3] - self.anchor)))


class Sight:
    """Answers questions about the newest state, in one arm's base frame. Call `look` first.

    It poses a simulation of its own, and only when it is asked, so it works alike live and in
    one process.
    """

    time: float
    tool: Pose
    _state: SimState

    def __init__(self, task: TaskDescription, scene: Scene, arm: str) -> None:
        self._simulation = Simulation(task, scene)
        self._arm, self._model = self._simulation.arms[arm], scene.model
        self.base_T_world = invert(task.robot.arms[arm].carrier_T_base())
        self._index = self._simulation.objects
        self._is_own, self._task = self._index.bodies(arm), task
        self.objects = list(task.objects)
        self.fixed_jaw = toward_fixed_jaw(scene.model, arm, task.robot.arms[arm])
        """The way to a jaw that does not move, in the tool's frame, if there is one."""
        self._name = arm
        self._is_posed = False

    def is_before(self, state: SimState) -> bool:
        """Tell whether a state is earlier than the last that it looked at, as after a reset."""
        return state.tick < self._state.tick

    def look(self, state: SimState, tcp: Array) -> None:
        if len(state.qpos) != self._model.nq:
            raise DemoforgeError(
                "the simulator's scene is not the scripted operator's. "
                "Give both the same task and robot."
            )
        # MuJoCo's own time starts again whenever the physics blows up.
        self.time, self.tool = state.tick * TIMESTEP_S, unflatten(tcp)
        self._state, self._is_posed = state, False

    def pose(self, name: str) -> Pose:
        """Give the pose of an object or of a part."""
        body = self._data().body(self._index.body[name])
        return self.base_T_world @ make_pose(body.xpos, body.xmat.reshape(3, 3))

    def is_loose(self, name: str) -> bool:
        """Tell whether it can be picked up, which a fixed object or a part on a joint cannot."""
        owner, welds = owner_of(name), self._model.body_weldid
        if owner not in self._index.free or self._task.is_fixed(owner):
            return False
        return bool(welds[self._index.body[name]] == welds[self._index.body[owner]])

    def joint(self, name: str) -> JointMotion:
        """Look at a joint, named as OBJECT/JOINT."""
        number = self._index.joint[name]
        placed, base_T_world = self._data().joint(number), self.base_T_world
        return JointMotion(
            float(placed.qpos[0]),
            base_T_world[:3] @ (*placed.xanchor, 1),
            base_T_world[:3, :3] @ placed.xaxis,
            is_hinge=self._model.jnt_type[number] == mujoco.mjtJoint.mjJNT_HINGE,
        )

    def depth(self, name: str, tool: Pose) -> float:
        """Measure how far an object reaches back past a tool's fingertips."""
        world_T_tool = invert(self.base_T_world) @ tool
        points, radii = self._index.points.of(self._data(), self._index.solid_geoms(name))
        return float(((world_T_tool[:3, 3] - points) @ world_T_tool[:3, 2] + radii).max(initial=0))

    def is_part_of(self, bodies: set[int], name: str) -> bool:
        """Tell whether any of these bodies belongs to an object."""
        return bool(self._index.bodies(name)[list(bodies)].any())

    def touched(
        self, joints: Array, ignored: str | None = None, closed: float | None = None
    ) -> set[int]:
        """List the bodies that the arm would touch in a posture.

        Args:
            closed: How far a gripper's one moving jaw is closed. By default, it is as it is.
        """
        model, data, gripper = self._model, self._data(), self._arm.description.gripper
        self._arm.put(joints)
        if gripper and closed is not None:
            jaw = model.joint(gripper.prefix(self._name) + gripper.joint)
            share = 1 - closed if gripper.reversed else closed
            data.qpos[jaw.qposadr] = np.interp(share, (0, 1), jaw.range)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        self._is_posed = False
        pairs = model.geom_bodyid[data.contact.geom[data.contact.dist < 0]]
        pairs = pairs[self._is_own[pairs].any(axis=1)]
        bodies = set(pairs[~self._is_own[pairs]].tolist())
        return {body for body in bodies if not (ignored and self._index.bodies(ignored)[body])}

    def _data(self) -> Any:
        simulation, state = self._simulation, self._state
        if not self._is_posed:
            simulation.restore(state.qpos, state.qvel, state.ctrl, state.integration, state.servo)
            mujoco.mj_kinematics(self._model, simulation.data)
            self._is_posed = True
        return simulation.data
