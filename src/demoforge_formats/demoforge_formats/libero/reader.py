"""Reads LIBERO's files: robomimic's layout, with other names and an instruction for each file."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from demoforge_core.geometry.pose_arrays import flatten_all, make_poses, rotation_matrices
from demoforge_core.streams.documents import load_json
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.files.confinement import open_hdf5
from demoforge_data.take.contents import ArmStreams
from demoforge_data.video.h264 import Image
from demoforge_formats.base import ReadOptions
from demoforge_formats.demo_hdf5.folder import first_readable_is
from demoforge_formats.demo_hdf5.reader import read_environment
from demoforge_formats.demo_hdf5.streams import ARM, DemoSteps
from demoforge_formats.demo_hdf5.writer import PROVENANCE
from demoforge_formats.libero.suite import LiberoSuite
from demoforge_formats.robomimic.arms import add_robosuite_arms, measured_gripper
from demoforge_formats.robomimic.reader import RobomimicFile
from demoforge_formats.robosuite.source import with_scenes

_RATE_HZ = 20.0
_CONVENTION = "macros_image_convention"
_OWN_OBSERVATIONS = ("joint_states", "ee_ori")


class LiberoFile(RobomimicFile):
    format = "libero"

    def __init__(self, path: Path, file: Any, options: ReadOptions) -> None:
        super().__init__(path, file, read_environment(file) or {}, options, "xyzw")
        self._stated_hz = self._stated_hz or _RATE_HZ
        self._is_bottom_up = self._attributes.get(_CONVENTION, "opengl") == "opengl"
        # A take's images are upright, and so are those of an export.
        self._attributes[_CONVENTION] = "opencv"
        self._stated_instruction = _stated_instruction(self._attributes) or _named_instruction(path)

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        images = super().frames(name, camera)
        return (image[::-1] for image in images) if self._is_bottom_up else images

    def details(self) -> dict[str, object]:
        return super().details() | {"instruction": self._stated_instruction}

    def _add_arms(self, reader: DemoSteps) -> None:
        demo, joints, tcp, gripper = reader.demo, None, None, None
        if "obs/joint_states" in demo.signals:
            joints = reader.joint_stream(demo.values("obs/joint_states"))
        if demo.has("obs/ee_pos", 3) and demo.has("obs/ee_ori", 3):
            turns = rotation_matrices(demo.values("obs/ee_ori"))
            tcp = reader.stream(flatten_all(make_poses(demo.values("obs/ee_pos"), turns)))
        if demo.has("obs/gripper_states", 2):
            gripper = measured_gripper(reader, "obs/gripper_states")
        arms = {ARM: ArmStreams(joints=joints, tcp=tcp, gripper=gripper)}
        # LIBERO has its own names for a Panda that stands on a table or on the floor.
        add_robosuite_arms(reader, arms, self._settings() | {"robots": "Panda"})
        reader.steps.keep(format=RobomimicFile.format)

    def _is_simulated(self) -> bool:
        return True

    def _instruction(self, attributes: dict[str, Any]) -> str:
        return super()._instruction(attributes) or self._stated_instruction


def open_libero(path: Path, files: Sequence[Path], options: ReadOptions) -> TakeSource | None:
    """Open one task's file, or a suite's folder of them."""

    def open_task(task: Path) -> TakeSource | None:
        with open_hdf5(task) as file:
            if not _is_libero(file):
                return None
            return with_scenes(LiberoFile(task, file, options), options)

    if not first_readable_is(files, _is_libero):
        return None
    return LiberoSuite(path, files, open_task) if path.is_dir() else open_task(path)


def _is_libero(file: Any) -> bool:
    """Recognise LIBERO's own files, and copies that were regenerated without their attributes."""
    data = file.get("data")
    if not isinstance(data, h5py.Group):
        return False
    # An export of ours has LIBERO's layout only if it has gone back to it.
    if PROVENANCE in data.attrs:
        return _CONVENTION in data.attrs
    first = next(iter(data), "")
    has_its_names = all(f"{first}/obs/{name}" in data for name in _OWN_OBSERVATIONS)
    return "problem_info" in data.attrs or has_its_names


def _stated_instruction(attributes: dict[str, Any]) -> str:
    problem = load_json(attributes.get("problem_info", "{}"), "problem_info")
    words = np.ravel(problem.get("language_instruction", "")).tolist()
    return " ".join(map(str, words)).strip('" ')


def _named_instruction(path: Path) -> str:
    """Read the instruction from a name such as KITCHEN_SCENE3_turn_on_the_stove_demo.hdf5."""
    match = re.fullmatch(r"(?:[A-Z_]+SCENE\d+_)?(\w+_\w+)_demo", path.stem)
    return match[1].replace("_", " ") if match else ""
