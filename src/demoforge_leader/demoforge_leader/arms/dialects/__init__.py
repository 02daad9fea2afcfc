"""Reads a leader's config as any of five programs wrote it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import find_config
from demoforge_core.config.json_file import read_json
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import ConfigError, UnknownNameError
from demoforge_leader.arms.calibration import GelloCalibration
from demoforge_leader.arms.dialects import franka, gello_software, lerobot, ros_parameters
from demoforge_leader.arms.feetech.calibration import FeetechCalibration

LeaderCalibration: TypeAlias = GelloCalibration | FeetechCalibration

_FOREIGN = {
    "gello_software": gello_software.read,
    "ROS parameters": ros_parameters.read,
    "Franka": franka.read,
}
"""Each returns its leaders by name, or none if the file is not its own."""


@dataclass(frozen=True)
class LeaderFile:
    """The calibrations in one file, by the name of each leader."""

    path: Path
    dialect: str
    leaders: Mapping[str, LeaderCalibration]

    def choose(self, arm: str = "") -> LeaderCalibration:
        """Pick the only leader, or the one named like `arm` in any letter case."""
        if len(self.leaders) == 1:
            return next(iter(self.leaders.values()))
        for name, leader in self.leaders.items():
            if name.lower() == arm.lower():
                return leader
        raise ConfigError(f"{self.path}: {UnknownNameError('leader', arm, self.leaders)}")


def read_leader_file(name: str | Path) -> LeaderFile:
    """Read a built-in leader by name, or the file at a path."""
    path = find_config("leader", name)
    if path.suffix == ".py":
        raise ConfigError(
            f"{path}: Python is never run. Copy its numbers into a YAML file: see docs/leader.md."
        )
    data = _read_data(path)
    if lerobot.is_calibration(data):
        return LeaderFile(path, "LeRobot", {"": lerobot.read(data, path)})
    for dialect, read in _FOREIGN.items() if isinstance(data, dict) else ():
        if leaders := read(data, str(path)):
            return LeaderFile(path, dialect, leaders)
    return LeaderFile(path, "demoforge", {"": parse(GelloCalibration, data, str(path))})


def _read_data(path: Path) -> Any:
    try:
        return read_yaml(path)
    except ConfigError:
        if path.suffix != ".json":
            raise
    # YAML reads most JSON, but none that is indented with tabs.
    return read_json(path)


def load_calibration(name: str | Path, arm: str = "") -> LeaderCalibration:
    return read_leader_file(name).choose(arm)
