"""Builds a recorded model again as a task of ours, so that all of demoforge can use its scene."""

import re
import tempfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from demoforge_core.config.base import as_name, parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.task import TaskDescription
from demoforge_formats.robosuite.arms import RecordedArm, find_arms
from demoforge_formats.robosuite.cameras import describe_cameras
from demoforge_formats.robosuite.objects import cut_scene, is_free
from demoforge_formats.robosuite.recorded_model import RecordedModel
from demoforge_robot.model.confinement import file_attributes
from demoforge_robot.model.files import embedded_name
from demoforge_robot.model.mjcf_parts import to_text
from demoforge_sim.drafting import RECORDED_LAYOUT
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.assembly import Scene, build_scene

_SCENE_FILE = "scene.xml"
_ROBOT_FOLDER = re.compile(r"/robots/(\w+)/")


@dataclass(frozen=True)
class RecordedTask:
    recorded: RecordedModel
    simulation: Simulation
    """Its task has no real success rule. Its scene's files include the task's own models."""
    arms: dict[str, RecordedArm]
    objects: dict[str, int]
    """Each one's body in the recorded model."""


def rebuild(recorded: RecordedModel, name: str, instruction: str) -> RecordedTask:
    """Describe the model as it now stands as a task, and build that task's scene."""
    arms = find_arms(recorded)
    cut = cut_scene(recorded, arms)
    if not cut.objects:
        raise DemoforgeError("its scene has nothing but the robot.")
    models = {file: model for arm in arms.values() for file, model in arm.models.items()}
    models[_SCENE_FILE] = cut.model
    content = {
        "name": as_name(name),
        "instruction": instruction,
        "robot": {
            "name": _robot_name(arms),
            "arms": {name: arm.description for name, arm in arms.items()},
        },
        "scene": _SCENE_FILE,
        "objects": {name: _describe(recorded, body) for name, body in cut.objects.items()},
        "layouts": {RECORDED_LAYOUT: {}},
        "cameras": describe_cameras(recorded, arms),
        "success": [{"test": "upright", "object": next(iter(cut.objects))}],
    }
    with tempfile.TemporaryDirectory() as folder:
        for file, model in models.items():
            Path(folder, file).write_text(to_text(model), "utf-8")
        task = parse(TaskDescription, content, "its scene", Path(folder))
        scene = build_scene(task)
    files = dict(scene.files)
    for file, model in models.items():
        files |= _embed(model)
        files[file] = to_text(model).encode()
    return RecordedTask(recorded, Simulation(task, Scene(scene.xml, files)), arms, cut.objects)


def _describe(recorded: RecordedModel, body: int) -> dict[str, Any]:
    return {"body": recorded.model.body(body).name, "fixed": not is_free(recorded, body)}


def _robot_name(arms: dict[str, RecordedArm]) -> str:
    """Name the robot after the folders that its meshes are in, such as robosuite_panda."""
    meshes = [m for arm in arms.values() for f in arm.models.values() for m in f.iter("mesh")]
    folders = [_ROBOT_FOLDER.findall(mesh.get("file", "")) for mesh in meshes]
    kinds = dict.fromkeys(found[-1] for found in folders if found)
    return as_name("_".join(["robosuite", *kinds, *(["pair"] if len(arms) == 2 else [])]))


def _embed(model: Element) -> dict[str, bytes]:
    """Rename a model's files as a scene does, so that a dataset holds each once and no path."""
    files = {}
    for element, key in file_attributes(model):
        path = Path(element.attrib[key])
        name, files[name] = _read(path, path.stat().st_mtime_ns)
        element.set(key, name)
    return files


@lru_cache(maxsize=512)
def _read(path: Path, modified_ns: int) -> tuple[str, bytes]:
    content = path.read_bytes()
    return embedded_name(path.name, content), content
