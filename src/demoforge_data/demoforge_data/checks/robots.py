"""What the checks know of a take's robot. Each scene and each robot is worked out once."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from demoforge_core.config.installed_files import built_in_configs
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import ArmDescription, load_robot
from demoforge_core.robot.gripper import closure
from demoforge_data.take.contents import Take, robot_in
from demoforge_robot.kinematics import floating
from demoforge_robot.kinematics.chain import Chain, chain_in_scene, measure_chain
from demoforge_robot.kinematics.forward import Kinematics
from demoforge_robot.model.assembly import FREE_BODY

_KINEMATIC_TAGS = (
    "compiler",
    "default",
    "worldbody",
    "body",
    "frame",
    "joint",
    "freejoint",
    "site",
)
_FREE = int(mujoco.mjtJoint.mjJNT_FREE)


@dataclass(frozen=True)
class ArmModel:
    kinematics: Kinematics
    limit_margin: float
    is_from_scene: bool = False
    """If not, the take's tool may have been another than the model's."""
    is_guessed: bool = False
    """Whether only its joints' names suggest it."""


class SceneSkeleton:
    """A scene's bodies and joints, which are all that says what its `qpos` means."""

    def __init__(self, model: Any) -> None:
        self._model, self.nq = model, int(model.nq)
        self._joints = {model.joint(n).name: n for n in range(model.njnt)}
        self._arms: dict[tuple[str, tuple[str, ...]], ArmModel | None] = {}

    def arm_model(self, name: str, arm: ArmDescription) -> ArmModel | None:
        key = name, arm.joints
        if key not in self._arms:
            self._arms[key] = None
            with suppress(KeyError):
                kinematics = Kinematics(chain_in_scene(self._model, name, arm))
                self._arms[key] = ArmModel(kinematics, arm.limit_margin, is_from_scene=True)
        return self._arms[key]

    def joints(
        self, arm: str, names: tuple[str, ...], qpos: Array, qvel: Array
    ) -> tuple[Array, Array] | None:
        """Pick an arm's positions and velocities out of states, if the scene has its joints."""
        model = self._model
        if (free := self._joints.get(f"{arm}/{FREE_BODY}")) is not None and self._is_free(free):
            start, dof = model.jnt_qposadr[free], model.jnt_dofadr[free]
            return floating.from_qpos(qpos[:, start : start + 7]), qvel[:, dof : dof + 6]
        numbers = [self._joints.get(f"{arm}/{name}", self._joints.get(name)) for name in names]
        if not names or None in numbers:
            return None
        return qpos[:, model.jnt_qposadr[numbers]], qvel[:, model.jnt_dofadr[numbers]]

    def gripper(self, name: str, arm: ArmDescription, qpos: Array) -> Array | None:
        """Measure how far an arm's gripper is closed in each state, from 0 to 1."""
        if not (gripper := arm.gripper):
            return None
        names = list(gripper.fingers) or [gripper.joint]
        numbers = [self._joints.get(gripper.prefix(name) + joint) for joint in names]
        if None in numbers:
            return None
        low, high = self._model.jnt_range[numbers[0]]
        ends = gripper.fingers or {gripper.joint: (high, low) if gripper.reversed else (low, high)}
        return closure(ends, qpos[:, self._model.jnt_qposadr[numbers]])

    def object_poses(self, name: str, qpos: Array) -> Array | None:
        """Pick the flat poses of an object that moves freely out of states."""
        for joint in (f"object-{name}", f"{name}/{name}", name):
            if (number := self._joints.get(joint)) is not None and self._is_free(number):
                return qpos[:, self._model.jnt_qposadr[number] + np.array([0, 1, 2, 4, 5, 6, 3])]
        return None

    def _is_free(self, joint: int) -> bool:
        return bool(self._model.jnt_type[joint] == _FREE)


class TakeRobot:
    """The models of one take's arms, and the meaning of its simulator's state."""

    def __init__(self, take: Take) -> None:
        self._take, sim = take, take.sim
        self.description = robot_in(sim.scene) if sim else None
        self.skeleton = _skeleton(sim.scene.xml) if sim else None
        if sim and self.skeleton and self.skeleton.nq != sim.state.qpos.shape[1]:
            self.skeleton = None

    def arm(self, name: str) -> ArmModel | None:
        """Find an arm's model: in the scene, or among the built-in robots."""
        meta = self._take.meta
        names = meta.arms[name].joint_names
        if self.skeleton and self.description and name in self.description.arms:
            model = self.skeleton.arm_model(name, self.description.arms[name])
            return model if model and model.kinematics.chain.joints == names else None
        return _built_in(meta.robot, name, names)


@lru_cache(maxsize=16)
def _skeleton(xml: str) -> SceneSkeleton | None:
    """Compile a scene without its shapes, so that it needs no asset and can name no file."""
    try:
        root = ElementTree.fromstring(xml)
        for parent in list(root.iter()):
            parent[:] = [child for child in parent if child.tag in _KINEMATIC_TAGS]
            parent.attrib.pop("material", None)
            if parent.tag == "compiler":
                parent.attrib = {k: v for k, v in parent.items() if k in ("angle", "eulerseq")}
            if parent.tag == "body":
                ElementTree.SubElement(
                    parent, "inertial", pos="0 0 0", mass="1", diaginertia="1 1 1"
                )
        return SceneSkeleton(mujoco.MjModel.from_xml_string(ElementTree.tostring(root, "unicode")))
    except (ElementTree.ParseError, ValueError):
        return None


@cache
def _built_in(robot: str, arm: str, joints: tuple[str, ...]) -> ArmModel | None:
    """Find the built-in arm that a take names, or else one whose joints have the same names."""
    robots = built_in_configs("robot")
    for name in sorted(robots, key=lambda name: name != robot):
        arms = load_robot(name).arms
        for described in sorted(arms.values(), key=lambda each: each is not arms.get(arm)):
            if described.joints == joints and (chain := _measured(described)):
                return ArmModel(Kinematics(chain), described.limit_margin, is_guessed=name != robot)
    return None


def _measured(arm: ArmDescription) -> Chain | None:
    """Measure an arm, unless its model's package is not installed."""
    with suppress(DemoforgeError):
        return measure_chain(arm)
    return None
