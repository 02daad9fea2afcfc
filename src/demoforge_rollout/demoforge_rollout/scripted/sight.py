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
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.assembly import TIMESTEP_S, Scene
from demoforge_sim.scene.objects import object_body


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
        names = [self._model.body(body).name for body in range(self._model.nbody)]
        self._is_own = np.array([name.startswith(f"{arm}/") for name in names])
        self.objects = list(task.objects)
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
        body = self._data().body(self._body(name))
        return self.base_T_world @ make_pose(body.xpos, body.xmat.reshape(3, 3))

    def is_loose(self, name: str) -> bool:
        """Tell whether it can be picked up, which a fixed object or a part on a joint cannot."""
        moving = self._model.body_weldid[self._body(name)]
        return bool(self._model.body_dofnum[moving] == 6)

    def joint(self, name: str) -> JointMotion:
        """Look at a joint, named as OBJECT/JOINT."""
        number = self._simulation.objects.joint[name]
        placed, base_T_world = self._data().joint(number), self.base_T_world
        return JointMotion(
            float(placed.qpos[0]),
            base_T_world[:3] @ (*placed.xanchor, 1),
            base_T_world[:3, :3] @ placed.xaxis,
            is_hinge=self._model.jnt_type[number] == mujoco.mjtJoint.mjJNT_HINGE,
        )

    def depth(self, name: str, tool: Pose) -> float:
        """Measure how far an object's bounding boxes reach back past a tool's fingertips."""
        model, data = self._model, self._data()
        world_T_tool = invert(self.base_T_world) @ tool
        moving = model.body_weldid[self._body(name)]
        geoms = (model.body_weldid[model.geom_bodyid] == moving) & (model.geom_contype != 0)
        back = -world_T_tool[:3, 2]
        along, boxes = back @ data.geom_xmat[geoms].reshape(-1, 3, 3), model.geom_aabb[geoms]
        reach = (along * boxes[:, :3] + np.abs(along) * boxes[:, 3:]).sum(axis=1)
        return float(((data.geom_xpos[geoms] - world_T_tool[:3, 3]) @ back + reach).max(initial=0))

    def touched(self, joints: Array, ignored: str | None = None) -> set[int]:
        """List the bodies that the arm would touch in a posture, with its gripper as it is."""
        model, data = self._model, self._data()
        self._arm.put(joints)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        self._is_posed = False
        pairs = model.geom_bodyid[data.contact.geom[data.contact.dist < 0]]
        pairs = pairs[self._is_own[pairs].any(axis=1)]
        bodies = set(pairs[~self._is_own[pairs]].tolist())
        if not ignored:
            return bodies
        root = model.body_rootid[self._body(ignored)]
        return {body for body in bodies if model.body_rootid[body] != root}

    def _body(self, name: str) -> int:
        return object_body(self._model, name)

    def _data(self) -> Any:
        simulation, state = self._simulation, self._state
        if not self._is_posed:
            simulation.restore(state.qpos, state.qvel, state.ctrl, state.integration, state.servo)
            mujoco.mj_kinematics(self._model, simulation.data)
            self._is_posed = True
        return simulation.data
