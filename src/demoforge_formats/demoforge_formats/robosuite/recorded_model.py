"""A demonstration's `model_file`, made safe to load and fit for today's MuJoCo."""

import posixpath
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import mujoco

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array, Pose, make_pose
from demoforge_core.task.model_errors import model_problem
from demoforge_formats.robosuite.asset_folders import AssetFolders
from demoforge_formats.robosuite.old_mjcf import modernise
from demoforge_robot.model.confinement import file_attributes, parse_mjcf_text
from demoforge_robot.model.mjcf_parts import model_of, to_text

MAX_MODEL_BYTES = 2**24
_MAX_ELEMENTS = 50_000
_MAX_DEPTH = 100
_REFUSED = {
    "plugin": "needs a plug-in",
    "extension": "needs a plug-in",
    "include": "includes another file",
    "attach": "attaches another model",
} | dict.fromkeys(("replicate", "composite", "flexcomp", "flex"), "has bodies that are generated")
_NAMED = 3


class RecordedModel:
    """The whole recorded world: robots, arena and objects.

    Attributes:
        root: Its MJCF, in which each file is an absolute path into the asset folders.
        model: It compiled without what is only drawn. Recorded states are of this model.
    """

    def __init__(self, text: str, folders: AssetFolders) -> None:
        whole = _checked(text)
        _name_everything(whole)
        self.root = model_of(whole, "recorded", whole.iterfind("worldbody/*"))
        self.root.findall("asset")[0].extend(whole.iterfind("asset/texture[@type='skybox']"))
        _locate_files(self.root, folders)
        try:
            modernise(self.root)
            spec = mujoco.MjSpec.from_string(to_text(self.root))
            spec.compiler.discardvisual = True
            self.model: Any = spec.compile()
        except ValueError as error:
            raise DemoforgeError(model_problem("its scene cannot be compiled", error)) from None
        self.data: Any = mujoco.MjData(self.model)
        self._bodies = {body.get("name"): body for body in self.root.iterfind("worldbody//body")}

    def set_positions(self, qpos: Array) -> None:
        self.data.qpos = qpos
        mujoco.mj_kinematics(self.model, self.data)

    def world_T_body(self, body: int) -> Pose:
        return make_pose(self.data.xpos[body], self.data.xmat[body].reshape(3, 3))

    def element(self, body: int) -> Element:
        return self._bodies[self.model.body(body).name]

    def lineage(self, body: int) -> list[int]:
        """List the bodies from one that stands in the world down to this one."""
        return [*self.lineage(int(self.model.body_parentid[body])), body] if body else []

    def joints_under(self, body: int) -> list[int]:
        """List the joints of a body and of all that it carries."""
        owners = self.model.jnt_bodyid.tolist()
        return [joint for joint, owner in enumerate(owners) if body in self.lineage(owner)]


def _checked(text: str) -> Element:
    if len(text) > MAX_MODEL_BYTES:
        raise DemoforgeError(f"its scene is longer than the limit of {MAX_MODEL_BYTES} bytes.")
    root = parse_mjcf_text(text)
    level, count = [root], 0
    for _ in range(_MAX_DEPTH):
        level = [child for element in level for child in element]
        count += len(level)
    if level or count > _MAX_ELEMENTS:
        raise DemoforgeError(
            f"its scene is past the limits of {_MAX_ELEMENTS} elements and {_MAX_DEPTH} levels."
        )
    for element in root.iter():
        if element.tag in _REFUSED:
            raise DemoforgeError(f"its scene {_REFUSED[element.tag]} (<{element.tag}>).")
    return root


def _name_everything(root: Element) -> None:
    """Name what MJCF lets go unnamed, since the parts of the model are matched by name."""
    for asset, key in file_attributes(root):
        asset.attrib.setdefault("name", Path(asset.attrib[key]).stem)
    for tag in ("body", "joint", "freejoint", "geom"):
        for number, element in enumerate(root.iterfind(f"worldbody//{tag}")):
            element.attrib.setdefault("name", f"unnamed_{tag}_{number}")


def _locate_files(root: Element, folders: AssetFolders) -> None:
    missing = []
    for element, key in file_attributes(root):
        if path := folders.find(element.attrib[key]):
            element.set(key, str(path))
        else:
            missing.append(posixpath.normpath(element.attrib[key]).rpartition("/assets/")[2])
    if missing:
        shown = ", ".join([*missing[:_NAMED], "..."] if len(missing) > _NAMED else missing)
        raise DemoforgeError(
            f"{len(missing)} file(s) of its scene are not found: {shown}. Name each folder that "
            "has them with --assets, such as robosuite/models/assets."
        )
