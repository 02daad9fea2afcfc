"""Where a task's objects, their parts and their joints are in a compiled scene."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.task import TaskDescription
from demoforge_core.task.outline import safe_name
from demoforge_sim.scene.objects import object_body
from demoforge_sim.scene.shapes import GeomPoints
from demoforge_sim.scene.surroundings import TABLE

Mask = NDArray[np.bool_]

XYZW = np.array([0, 1, 2, 4, 5, 6, 3])
"""The columns of a free joint's `qpos`, in the order of a flat pose."""


class ObjectIndex:
    """Finds objects and parts by name.

    Attributes:
        body: The body of each object and part.
        joint: The number of each hinge and slide, by a name such as cabinet/slide.
        free: The free joint of each object that has one. A fixed object's barely yields.
        owner_of_body: The object or part that a body is in, or "" for the robot and surroundings.
        solid: Marks the geoms that collide.
    """

    def __init__(self, model: Any, task: TaskDescription) -> None:
        self._model, self._arms = model, list(task.robot.arms)
        self._scratch: Any = None
        self._geoms: dict[str, Mask] = {}
        self.body = {name: object_body(model, name) for name in task.object_names}
        self.solid: Mask = (model.geom_contype | model.geom_conaffinity) != 0
        named = {body: name for name, body in self.body.items()}
        self.owner_of_body = [""] * model.nbody
        for body in range(1, model.nbody):
            self.owner_of_body[body] = named.get(
                body, self.owner_of_body[model.body_parentid[body]]
            )
        self.free = {
            named[body]: joint
            for joint, body in enumerate(model.jnt_bodyid.tolist())
            if body in named and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE
        }
        self.joint = {name: self._find_joint(name) for name in task.joint_names}
        self.points = GeomPoints(model)

    def bodies(self, name: str) -> Mask:
        """Mark the bodies of an object with its parts, of a part, or of an arm with its gripper."""
        if name in self.body:
            inside = subtree(self._model, self.body[name])
            owners = np.array([owner.partition("/")[0] for owner in self.owner_of_body])
            return np.asarray(inside & (owners == name.partition("/")[0]))
        names = (self._model.body(body).name for body in range(self._model.nbody))
        return np.array([each.startswith(f"{name}/") for each in names])

    def geoms(self, name: str) -> Mask:
        """Mark the geoms of an object, a part, an arm, the floor or the table."""
        if name not in self._geoms:
            model = self._model
            if name in self.body or name in self._arms:
                self._geoms[name] = self.bodies(name)[model.geom_bodyid]
            elif name == "table":
                self._geoms[name] = model.geom_bodyid == model.body(TABLE).id
            else:
                self._geoms[name] = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
        return self._geoms[name]

    def solid_geoms(self, name: str) -> NDArray[np.intp]:
        return np.flatnonzero(self.geoms(name) & self.solid)

    def radius(self, name: str) -> float:
        """Measure the circle about its origin that covers an object, as its model stands."""
        data = self._posed(self._model.qpos0)
        points, radii = self.points.of(data, self.solid_geoms(name))
        offsets = points[:, :2] - data.xpos[self.body[name], :2]
        return float((np.linalg.norm(offsets, axis=1) + radii).max(initial=0))

    def poses(self, qpos: Array) -> dict[str, Array]:
        """Give the flat pose of each object and part, for one `qpos` or for rows of them."""
        starts = {name: self._model.jnt_qposadr[joint] for name, joint in self.free.items()}
        poses = {name: qpos[..., start + XYZW] for name, start in starts.items()}
        if others := {name: body for name, body in self.body.items() if name not in starts}:
            bodies, rows = list(others.values()), np.atleast_2d(qpos)
            posed = np.empty((len(others), len(rows), 7))
            for number, row in enumerate(rows):
                data = self._posed(row)
                posed[:, number, :3], posed[:, number, 3:] = data.xpos[bodies], data.xquat[bodies]
            flat = posed[..., XYZW].reshape(len(others), *qpos.shape[:-1], 7)
            poses |= dict(zip(others, flat, strict=True))
        return {name: poses[name] for name in self.body}

    def joint_limits(self, name: str) -> tuple[float, float]:
        """Give the ends of an object's hinge or slide, which are infinite if it has none."""
        joint = self._model.joint(self.joint[name])
        return (joint.range[0], joint.range[1]) if joint.limited[0] else (-np.inf, np.inf)

    def joint_addresses(self) -> dict[str, int]:
        """Give each hinge's and slide's place in `qpos`."""
        return {name: int(self._model.jnt_qposadr[joint]) for name, joint in self.joint.items()}

    def joint_positions(self, qpos: Array) -> dict[str, Array]:
        """Pick each hinge's and slide's position out of one `qpos`, or out of rows of them."""
        return {name: qpos[..., address] for name, address in self.joint_addresses().items()}

    def _posed(self, qpos: Array) -> Any:
        self._scratch = self._scratch or mujoco.MjData(self._model)
        self._scratch.qpos = qpos
        mujoco.mj_kinematics(self._model, self._scratch)
        return self._scratch

    def _find_joint(self, name: str) -> int:
        owner, _, own_name = name.partition("/")
        for joint in np.flatnonzero(self.bodies(owner)[self._model.jnt_bodyid]).tolist():
            full_name = self._model.joint(joint).name
            if own_name in (safe_name(full_name.partition("/")[2]), safe_name(full_name)):
                return int(joint)
        raise DemoforgeError(f"the scene has no joint for {name}.")


def subtree(model: Any, root: int) -> Mask:
    """Mark each body that is `root` or below it. MuJoCo numbers a parent before its children."""
    inside: Mask = np.arange(model.nbody) == root
    for body in range(root + 1, model.nbody):
        inside[body] = inside[model.body_parentid[body]]
    return inside
