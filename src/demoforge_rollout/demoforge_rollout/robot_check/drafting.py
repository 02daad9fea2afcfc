"""Puts in the keys without which a robot's file cannot be loaded, from its model's structure."""

from pathlib import Path
from typing import Any

import numpy as np

from demoforge_core.config.base import as_name, parse, unused_names
from demoforge_core.errors import ConfigError
from demoforge_core.robot.model_source import ModelSource
from demoforge_rollout.robot_check.robot_file import RobotFile
from demoforge_rollout.robot_check.structure import ModelStructure

MODEL_SUFFIXES = (".xml", ".mjcf", ".urdf", ".xacro")

_JAWS = "jaws"
_OFF_CENTRE_M = 0.1


def file_for_model(path: Path) -> RobotFile:
    """Begin a robot's file for a bare MJCF or URDF, with an arm for each that the model has."""
    structure = ModelStructure(ModelSource(path=path))
    chains = structure.arms()
    names = ("arm",) if len(chains) == 1 else unused_names((_side(each) for each in chains), ())
    arms = {name: {"model": {"path": str(path.absolute())}} for name in names}
    file = RobotFile(path, {"name": as_name(path.stem), "arms": arms})
    for name, joints in zip(names, chains, strict=True):
        keys: dict[str, Any] = {"joints": joints}
        if not structure.jaw_joint(joints[-1]):
            keys["gripper"] = "two_finger"
        # Keep-out shapes are about the origin of the arm's model, so that should be its base.
        root = structure.root(joints[0])
        if root.name and np.linalg.norm(root.position[:2]) > _OFF_CENTRE_M:
            keys["body_positions"] = {root.name: (0, 0, 0)}
            keys["base_position"] = root.position.round(4)
        file = file.with_keys(name, keys)
    return file


def with_required_keys(file: RobotFile) -> RobotFile:
    """Fill in each arm. Its `home` is only the middle of its ranges, until a better is found."""
    arms = file.content.get("arms") if isinstance(file.content, dict) else None
    for name, arm in arms.items() if isinstance(arms, dict) else ():
        if isinstance(arm, dict):
            file = file.with_keys(name, _arm_keys(file, name, arm))
            file = file.with_keys(name, _gripper_keys(file, name, file.content["arms"][name]))
    return file


def _arm_keys(file: RobotFile, name: str, arm: dict[str, Any]) -> dict[str, Any]:
    missing = [key for key in ("joints", "home", "flange_site", "gripper") if key not in arm]
    if "like" in arm or "model" not in arm or not missing:
        return {}
    structure = _structure(file, f"arms.{name}.model", arm["model"])
    joints = arm["joints"] if "joints" in arm else _joints_of(name, structure)
    # Loading the file says what is wrong with these.
    if not (joints and isinstance(joints, list) and structure.has_joints(list(map(str, joints)))):
        return {}
    has_jaws = structure.jaw_joint(joints[-1]) is not None
    keys = {
        "joints": joints,
        "home": np.round(structure.middle(joints), 4),
        "flange_site": (structure.link if has_jaws else structure.end_frame)(joints[-1]),
    }
    if has_jaws:
        keys["gripper.name"] = _JAWS
    return {key: value for key, value in keys.items() if key.partition(".")[0] in missing}


def _gripper_keys(file: RobotFile, name: str, arm: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(gripper := arm.get("gripper"), dict):
        return {}
    keys = {} if "name" in gripper else {"gripper.name": _JAWS}
    if "joint" in gripper or "fingers" in gripper:
        return keys
    if "model" in gripper:
        joint = _structure(file, f"arms.{name}.gripper.model", gripper["model"]).jaw_joint()
    elif "model" in arm and isinstance(joints := arm.get("joints"), list) and joints:
        structure = _structure(file, f"arms.{name}.model", arm["model"])
        joint = structure.jaw_joint(joints[-1]) if structure.has_joints([str(joints[-1])]) else None
    else:
        joint = None
    return keys | ({"gripper.joint": joint} if joint else {})


def _structure(file: RobotFile, key: str, model: object) -> ModelStructure:
    return ModelStructure(parse(ModelSource, model, f"{file.path}, {key}", file.folder))


def _joints_of(arm: str, structure: ModelStructure) -> list[str]:
    chains = structure.arms()
    named = [each for each in chains if len(chains) == 1 or _side(each) == arm]
    if len(named) != 1:
        choices = " or ".join(f"[{', '.join(each)}]" for each in chains)
        raise ConfigError(f"{structure.path} has several arms. Give {arm} its `joints`: {choices}.")
    return named[0]


def _side(joints: list[str]) -> str:
    return next((side for side in ("left", "right") if side in joints[0].lower()), "arm")
