"""Reads Isaac Lab's files."""

from pathlib import Path
from typing import Any

from demoforge_core.errors import DemoforgeError
from demoforge_data.files.confinement import open_hdf5
from demoforge_formats.base import ReadOptions
from demoforge_formats.demo_hdf5.reader import DemoFile, read_environment
from demoforge_formats.demo_hdf5.streams import Dialect

_NEWEST_VERSION = 1
_OWN_GROUPS = ("initial_state", "obs/datagen_info")


class IsaacLabFile(DemoFile):
    format = "isaaclab"

    def _dialect(self) -> Dialect:
        return Dialect("obs/datagen_info", "target_eef_pose", "object_pose", closing=-1.0)


def open_isaaclab(path: Path, options: ReadOptions) -> IsaacLabFile | None:
    with open_hdf5(path) as file:
        environment = read_environment(file)
        if environment is None or not _is_isaaclab(file, environment):
            return None
        version = float(file.attrs.get("format_version", 0))
        if version > _NEWEST_VERSION:
            raise DemoforgeError(
                f"format_version {version:g} is newer than {_NEWEST_VERSION}, "
                "which is all that this demoforge reads. Upgrade demoforge."
            )
        return IsaacLabFile(path, file, environment, options, "xyzw" if version else "wxyz")


def _is_isaaclab(file: Any, environment: dict[str, Any]) -> bool:
    if "format_version" in file.attrs or str(environment.get("env_name")).startswith("Isaac"):
        return True
    data = file["data"]
    return any(f"{name}/{group}" in data for name in data for group in _OWN_GROUPS)
