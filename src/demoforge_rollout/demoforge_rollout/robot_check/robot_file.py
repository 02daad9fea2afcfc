"""A robot's file as it was typed, with the keys that are proposed for it."""

import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import find_config
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.robot.description import RobotDescription
from demoforge_rollout.robot_check.bench import Bench

_ORDER = (
    *("like", "model", "joints", "home", "flange_site", "flange_rpy", "tool"),
    *("body_positions", "base_position", "base_yaw", "actuators", "max_speed"),
)
_NUMBER_TAGS = ("tag:yaml.org,2002:int", "tag:yaml.org,2002:float", "tag:yaml.org,2002:bool")


class RobotFile:
    """A file's content. It never changes: `with_keys` gives another.

    Attributes:
        proposed: For each arm, the keys that were put in. `gripper.KEY` is one of its gripper's.
    """

    def __init__(self, path: Path, content: Any) -> None:
        self.path, self.content, self.folder = path, content, path.absolute().parent
        self.proposed: dict[str, dict[str, Any]] = {}

    @cached_property
    def robot(self) -> RobotDescription:
        return parse(RobotDescription, self.content, str(self.path), self.folder)

    @cached_property
    def bench(self) -> Bench:
        return Bench(self.robot)

    def with_keys(self, arm: str, keys: dict[str, Any]) -> "RobotFile":
        if not keys:
            return self
        keys = {key: _plain(value) for key, value in keys.items()}
        changed = RobotFile(self.path, copy.deepcopy(self.content))
        changed.proposed = self.proposed | {arm: self.proposed.get(arm, {}) | keys}
        # YAML's anchors let two arms be one mapping.
        own = changed.content["arms"][arm] = copy.deepcopy(changed.content["arms"][arm])
        for key, value in keys.items():
            if not key.startswith("gripper."):
                own[key] = value
                continue
            if not isinstance(own.get("gripper"), dict):
                own["gripper"] = self._gripper_keys(own)
            own["gripper"][key.removeprefix("gripper.")] = value
        return changed

    def text(self) -> str:
        """Write the whole file, with each list of numbers or names on one line."""
        arms = {
            name: {key: arm[key] for key in _ORDER if key in arm} | arm
            for name, arm in self.content["arms"].items()
        }
        content = self.content | {"arms": arms}
        return yaml.dump(
            content, Dumper=_RobotDumper, sort_keys=False, width=200, allow_unicode=True
        )

    def _gripper_keys(self, arm: dict[str, Any]) -> dict[str, Any]:
        """Spell out a gripper that an arm only names, or has from the robot that it is `like`."""
        folder = self.folder
        while "gripper" not in arm and "like" in arm:
            like = find_config("robot", arm["like"], folder)
            arm, folder = next(iter(read_yaml(like)["arms"].values())), like.parent
        keys = arm.get("gripper") or {}
        if isinstance(keys, str):
            path = find_config("gripper", keys, folder)
            keys, folder = read_yaml(path), path.absolute().parent
        if model_file := keys.get("model", {}).get("path"):
            keys["model"]["path"] = str(folder / model_file)
        return dict(keys)


class _RobotDumper(yaml.SafeDumper):
    """Writes numbers that were read as text without quotes, and never an anchor."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        return self.DEFAULT_SCALAR_TAG if tag in _NUMBER_TAGS else tag

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> Any:
        return super().represent_scalar(
            self.DEFAULT_SCALAR_TAG if tag in _NUMBER_TAGS else tag, value, style
        )

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> Any:
        return super().represent_sequence(tag, sequence, flow_style=True)


def _plain(value: Any) -> Any:
    """Turn arrays into lists, and whole numbers into integers."""
    if isinstance(value, np.ndarray | list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(value)
    return value
