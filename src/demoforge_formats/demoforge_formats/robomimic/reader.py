"""Reads robomimic's files."""

from pathlib import Path

from demoforge_data.files.confinement import open_hdf5
from demoforge_formats.base import ReadOptions
from demoforge_formats.demo_hdf5.reader import DemoFile, read_environment
from demoforge_formats.demo_hdf5.streams import Dialect

_ROBOSUITE = 1


class RobomimicFile(DemoFile):
    format = "robomimic"

    def _dialect(self) -> Dialect:
        closing = 1.0 if self._environment.get("type") == _ROBOSUITE else None
        return Dialect("datagen_info", "target_pose", "object_poses", closing)


def open_robomimic(path: Path, options: ReadOptions) -> RobomimicFile | None:
    with open_hdf5(path) as file:
        environment = read_environment(file)
        if environment is None:
            return None
        return RobomimicFile(path, file, environment, options, "xyzw")
