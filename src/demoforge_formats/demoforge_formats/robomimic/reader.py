"""Reads robomimic's files."""

from pathlib import Path
from typing import Any

from demoforge_core.streams.documents import load_json
from demoforge_data.files.confinement import open_hdf5
from demoforge_data.take.units.stated import ArmUnits
from demoforge_formats.base import ReadOptions
from demoforge_formats.demo_hdf5.reader import ROBOSUITE, DemoFile, read_environment
from demoforge_formats.demo_hdf5.streams import DemoSteps
from demoforge_formats.robomimic.arms import ANNOTATIONS, add_robosuite_arms, observed_arms


class RobomimicFile(DemoFile):
    format = "robomimic"
    annotations = ANNOTATIONS

    def _add_arms(self, reader: DemoSteps) -> None:
        arms = observed_arms(reader)
        if self._is_simulated():
            add_robosuite_arms(reader, arms, self._settings())
            return
        for name, arm in arms.items():
            reader.add_arm(name, arm, ArmUnits())
        reader.keep_actions({})

    def _add_objects(self, reader: DemoSteps) -> None:
        folder = f"{ANNOTATIONS}/object_poses"
        for name in reader.demo.under(folder):
            reader.add_object(name, reader.demo.poses(f"{folder}/{name}"))

    def _is_simulated(self) -> bool:
        return self._environment.get("type") == ROBOSUITE

    def _settings(self) -> dict[str, Any]:
        return dict(self._environment.get("env_kwargs") or {})

    def _instruction(self, attributes: dict[str, Any]) -> str:
        """Read ours, or else RoboCasa's for the episode, or else robomimic's for the file."""
        episode = load_json(attributes.get("ep_meta") or "{}", "ep_meta")
        theirs = episode.get("lang") or self._environment.get("lang") or ""
        return super()._instruction(attributes) or str(theirs)


def open_robomimic(path: Path, options: ReadOptions) -> RobomimicFile | None:
    with open_hdf5(path) as file:
        environment = read_environment(file)
        if environment is None:
            return None
        return RobomimicFile(path, file, environment, options, "xyzw")
