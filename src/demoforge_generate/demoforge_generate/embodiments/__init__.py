"""Embodiment adapters. A robot's own YAML gives one, and so do AutoData's two kinds of file."""

from pathlib import Path

from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import find_config
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import ConfigError, UnknownNameError
from demoforge_core.robot.description import load_robot
from demoforge_generate.embodiments.absolute_pose import AbsolutePose
from demoforge_generate.embodiments.base import Embodiment, RobotState, Waypoints
from demoforge_generate.embodiments.delta_pose import DeltaPose
from demoforge_generate.embodiments.foreign import ForeignEmbodiment
from demoforge_generate.embodiments.joint_position import JointPosition

__all__ = [
    "Embodiment",
    "ForeignEmbodiment",
    "JointPosition",
    "RobotState",
    "Waypoints",
    "load_embodiment",
]

_TYPES: dict[str, type[DeltaPose] | type[AbsolutePose]] = {
    "delta_pose_ik_single_arm": DeltaPose,
    "absolute_pose_whole_body_bimanual": AbsolutePose,
}


def load_embodiment(name: str | Path) -> Embodiment:
    content = read_yaml(path := find_config("robot", name))
    if not (isinstance(content, dict) and content.keys() & {"type", "eefs", "eef_name"}):
        return JointPosition(load_robot(path))
    if not content.get("type"):
        raise ConfigError(f"{path}: it has no `type`. Types: {', '.join(_TYPES)}.")
    if (kind := str(content["type"])) not in _TYPES:
        raise ConfigError(f"{path}: {UnknownNameError('type', kind, _TYPES)}")
    embodiment: Embodiment = parse(_TYPES[kind], content, str(path))
    return embodiment
