"""Finds the arms and the jaws in a model that no robot file describes yet."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.model_source import ModelSource
from demoforge_core.task.model_errors import model_problem
from demoforge_robot.model import jaws
from demoforge_robot.model.files import load_spec, model_path
from demoforge_robot.model.finger_shapes import geom_points
from demoforge_rollout.robot_check.bench import descendants

_FEWEST_JOINTS = 3
_MOST_JAW_MOTORS = 2
_ONE_AXIS = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))
_JAW_WORDS = ("grip", "jaw", "finger", "claw")


@dataclass(frozen=True)
class RootLink:
    """The outermost body of an arm, and its position in the model's world."""

    name: str
    position: Array


class ModelStructure:
    """A model's tree of hinges and slides, by their names."""

    def __init__(self, model_source: ModelSource) -> None:
        self.path: Path = model_path(model_source)
        self._spec = load_spec(model_source)
        try:
            self._model = model = self._spec.compile()
        except ValueError as error:
            raise ConfigError(model_problem(self.path, error)) from None
        self._data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, self._data)
        self._children: dict[int, list[int]] = {-1: []}
        for joint in np.flatnonzero(np.isin(model.jnt_type, _ONE_AXIS)).tolist():
            dof = model.dof_parentid[model.jnt_dofadr[joint]]
            parent = int(model.dof_jntid[dof]) if dof >= 0 else -1
            self._children.get(parent, self._children[-1]).append(joint)
            self._children[joint] = []

    def arms(self) -> list[list[str]]:
        """List each arm's joints, from its base as far as its fingers."""
        chains = [self._chain(root) for root in self._children[-1]]
        arms = [
            [self._name(joint) for joint in each] for each in chains if len(each) >= _FEWEST_JOINTS
        ]
        if not arms:
            raise ConfigError(
                f"{self.path}: it has no chain of {_FEWEST_JOINTS} or more hinges or slides from "
                "its base. If it is an arm, list its `joints` in a robot file."
            )
        return arms

    def has_joints(self, names: list[str]) -> bool:
        return all(self._spec.joint(name) for name in names)

    def middle(self, names: list[str]) -> list[float]:
        """Give the middle of each joint's range."""
        return [float(self._model.joint(name).range.mean()) for name in names]

    def root(self, joint: str) -> RootLink:
        body = self._model.body(self._model.body_rootid[self._model.joint(joint).bodyid[0]])
        return RootLink(body.name, body.pos)

    def link(self, joint: str) -> str:
        return str(self._model.body(self._model.joint(joint).bodyid[0]).name)

    def end_frame(self, joint: str) -> str:
        """Name the site or link that is fixed to a last joint's link, furthest along its axis."""
        model, data, number = self._model, self._data, self._model.joint(joint).id
        fixed = np.flatnonzero(model.body_weldid == model.jnt_bodyid[number])
        frames = [data.site(site) for site in np.flatnonzero(np.isin(model.site_bodyid, fixed))]
        frames += [data.body(body) for body in fixed[::-1]]

        def distance(frame: Any) -> float:
            return round(abs(float((frame.xpos - data.xanchor[number]) @ data.xaxis[number])), 4)

        named = {frame.name: distance(frame) for frame in frames if frame.name}
        return str(max(named, key=named.__getitem__, default=""))

    def jaw_joint(self, last_joint: str = "") -> str | None:
        """Name the joint that best tells how far the jaws beyond an arm's last joint are closed."""
        model, spec = self._model, self._spec
        below = self._children[model.joint(last_joint).id if last_joint else -1]
        names = [self._name(joint) for joint in below if model.jnt_limited[joint]]
        if not names:
            return None
        every = {self._name(joint) for root in below for joint in self._subtree(root)}
        drives = [jaws.driven_joints(spec, actuator) & every for actuator in spec.actuators]
        if len({frozenset(each) for each in drives if each}) > _MOST_JAW_MOTORS:
            raise ConfigError(
                f"{self.path}: its hand has a motor for each finger. In a robot file, give the "
                f"gripper's `fingers`, each as [open, closed]: {', '.join(sorted(every))}."
            )
        driven = set().union(*drives)
        followers = {tie.name1 for tie in spec.equalities}
        is_alone = {name: jaws.coupled_joints(spec, name) == {name} for name in names}
        return min(names, key=lambda n: (is_alone[n], n not in driven, n in followers))

    def _name(self, joint: int) -> str:
        if not (name := self._model.joint(joint).name):
            link = self._model.body(self._model.jnt_bodyid[joint]).name
            raise ConfigError(f"{self.path}: the joint of {link!r} has no name. Give it one.")
        return str(name)

    def _subtree(self, joint: int) -> list[int]:
        return [joint, *(each for child in self._children[joint] for each in self._subtree(child))]

    def _chain(self, root: int) -> list[int]:
        chain = [root]
        while len(children := self._children[chain[-1]]) == 1:
            chain += children
        if not children and len(chain) > 1 and self._is_single_jaw(*chain[-2:]):
            return chain[:-1]
        return chain

    def _is_single_jaw(self, before: int, joint: int) -> bool:
        """Whether a last joint is named as a jaw, or moves a finger beside a fixed one."""
        model, data = self._model, self._data
        moving = descendants(model, model.jnt_bodyid[joint])
        fixed = model.body_weldid == model.jnt_bodyid[before]
        finger, palm = (self._points(bodies) - data.xanchor[joint] for bodies in (moving, fixed))
        if not (len(finger) and len(palm)):
            return False
        tip = finger[np.linalg.norm(finger, axis=1).argmax()]
        length = float(np.linalg.norm(tip))
        if abs(tip @ data.xaxis[joint]) > 0.6 * length:
            return False
        outward = data.xanchor[joint] - data.xanchor[before] + tip * 0.5
        is_beside = (palm @ outward).max() > 0.7 * length * np.linalg.norm(outward)
        return bool(is_beside) or any(word in self._name(joint).lower() for word in _JAW_WORDS)

    def _points(self, bodies: Any) -> Array:
        geoms = np.flatnonzero(bodies[self._model.geom_bodyid]).tolist()
        return np.vstack(
            [np.empty((0, 3)), *(geom_points(self._model, self._data, g) for g in geoms)]
        )
