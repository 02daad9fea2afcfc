"""Reads Isaac Lab's files."""

from pathlib import Path
from typing import Any

from demoforge_core.errors import DemoforgeError
from demoforge_data.files.confinement import open_hdf5
from demoforge_data.take.units.stated import OURS
from demoforge_formats.base import ReadOptions
from demoforge_formats.demo_hdf5.reader import DemoFile, read_environment
from demoforge_formats.demo_hdf5.streams import DemoSteps, fixed_pose
from demoforge_formats.demo_hdf5.writer import PROVENANCE
from demoforge_formats.isaaclab.arms import add_arms
from demoforge_formats.isaaclab.scene import ANNOTATIONS, DemoScene

_NEWEST_VERSION = 1
_OWN_GROUPS = ("initial_state", ANNOTATIONS)


class IsaacLabFile(DemoFile):
    format = "isaaclab"
    annotations = ANNOTATIONS

    def _add_arms(self, reader: DemoSteps) -> None:
        add_arms(reader, DemoScene(reader.demo, self._env_name), self._env_name)

    def _place_our_arms(self, reader: DemoSteps) -> None:
        """Read the bases of an export from before exports listed them."""
        if not self._ours or any(episode.units for episode in self._ours.episodes):
            return
        scene, units = DemoScene(reader.demo, ""), reader.steps.units
        for arm in (arm for arm in units if units[arm] == OURS):
            roots = scene.root_poses("articulation", arm if len(units) > 1 else "robot")
            units[arm] = OURS.model_copy(update={"base_pose": fixed_pose(roots)})

    def _add_objects(self, reader: DemoSteps) -> None:
        for name, poses in DemoScene(reader.demo, self._env_name).objects().items():
            reader.add_object(name, poses)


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
    data = file["data"]
    # An export for robomimic may be of an Isaac Lab task.
    if PROVENANCE in data.attrs and "action_scale" in data.attrs:
        return False
    is_named = str(environment.get("env_name")).startswith("Isaac")
    if is_named or "format_version" in file.attrs or "sim_args" in environment:
        return True
    return any(f"{name}/{group}" in data for name in data for group in _OWN_GROUPS)
