"""Reads what a task's conditions look at out of MuJoCo's data."""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.task import TaskDescription
from demoforge_core.task.conditions import HasBeen, Touching, World, remember
from demoforge_sim.physics.contacts import GeomPairs, touch, touching_geoms
from demoforge_sim.scene.index import XYZW, ObjectIndex


class WorldReader:
    """Reads one episode's worlds, in order, and keeps its history. Call `begin` first."""

    def __init__(self, model: Any, data: Any, index: ObjectIndex) -> None:
        self._model, self._data, self._index = model, data, index
        self._names = list(index.body)
        rows = np.array([self._names.index(name) for name in index.free], dtype=int)
        free, joints = list(index.free.values()), list(index.joint.values())
        # The rows of what has no free joint are read from elsewhere, over what these give.
        self._qpos, self._qvel = (np.zeros((len(self._names), n), dtype=int) for n in (7, 3))
        self._qpos[rows] = model.jnt_qposadr[free, None] + XYZW
        self._qvel[rows] = model.jnt_dofadr[free, None] + np.arange(3)
        self._carried = [row for row, name in enumerate(self._names) if name not in index.free]
        self._bodies = np.array(list(index.body.values()))[self._carried]
        self._joint_qpos, self._joint_qvel = model.jnt_qposadr[joints], model.jnt_dofadr[joints]

    def begin(self, task: TaskDescription) -> None:
        """Start an episode of a task whose variables are filled."""
        self.pairs = sorted(
            {(c.object, c.other) for c in task.conditions if isinstance(c, Touching)}
        )
        self.remembered = [c for c in task.conditions if isinstance(c, HasBeen)]
        self._history: frozenset[HasBeen] = frozenset()

    def poses(self) -> Array:
        """Give a flat pose for each object and part, as of the last `mj_kinematics`."""
        data = self._data
        poses: Array = data.qpos[self._qpos]
        if self._carried:
            own = np.hstack([data.xpos[self._bodies], data.xquat[self._bodies]])
            poses[self._carried] = own[:, XYZW]
        return poses

    def contacts(self, geoms: GeomPairs) -> frozenset[tuple[str, str]]:
        """Give those of the task's pairs that touch, where these geoms do."""
        masks = self._index.geoms
        return frozenset((a, b) for a, b in self.pairs if touch(geoms, masks(a), masks(b)))

    def read(self, gripper_commands: Mapping[str, float], tools: Mapping[str, Array]) -> World:
        data, joints = self._data, self._index.joint
        world = World(
            poses=dict(zip(self._names, self.poses(), strict=True)),
            velocities=dict(zip(self._names, self._velocities(), strict=True)),
            gripper_commands=gripper_commands,
            tools=tools,
            joints=dict(zip(joints, data.qpos[self._joint_qpos].tolist(), strict=True)),
            joint_speeds=dict(zip(joints, data.qvel[self._joint_qvel].tolist(), strict=True)),
            contacts=self.contacts(touching_geoms(data)) if self.pairs else frozenset(),
            history=self._history,
        )
        if self.remembered:
            world = remember(self.remembered, world)
            self._history = world.history
        return world

    def _velocities(self) -> Array:
        model, data, twist = self._model, self._data, np.empty(6)
        velocities: Array = data.qvel[self._qvel]
        for row, body in zip(self._carried, self._bodies.tolist(), strict=True):
            mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, body, twist, 0)
            velocities[row] = twist[3:]
        return velocities
