"""Gets the files that a stored task names back out of its take's scene.

A take stores its task's files by name only, and its scene as one model. So a model that the task
named is cut out of that, unless an import kept it whole.
"""

from copy import deepcopy
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from transforms3d.quaternions import quat2mat

from demoforge_core.config.installed_files import built_in_configs
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Pose, invert, make_pose
from demoforge_core.robot.description import ArmDescription, load_robot
from demoforge_core.task import TaskDescription
from demoforge_core.task.variables import without_unfilled
from demoforge_robot.model.assembly import FLANGE_SITE
from demoforge_robot.model.confinement import file_attributes, parse_mjcf_text
from demoforge_robot.model.mjcf_parts import model_of, remove_all, rename, set_pose, to_text
from demoforge_sim.scene.assembly import Scene
from demoforge_sim.scene.objects import SCENE_PREFIX, body_name
from demoforge_sim.scene.surroundings import TABLE


class StoredModels:
    """A stored task, with the files that it needs.

    Attributes:
        content: The task as in a file, with a `Path` for each of the `files` that it names.
    """

    def __init__(self, task: TaskDescription, scene: Scene) -> None:
        self._task, self._scene, self._whole = task, scene, parse_mjcf_text(scene.xml)
        self._bodies = {body.get("name"): body for body in self._whole.iter("body")}
        self.files: dict[str, bytes] = {}
        self.content = content = task.model_dump(mode="json", exclude_defaults=True)
        content["instruction"] = without_unfilled(task.instruction, task.variables)
        content["robot"] = self._robot(content["robot"])
        if task.scene:
            content["scene"] = self._kept(task.scene) or self._surroundings()
        for name, described in content["objects"].items():
            described.pop("outline", None)
            if "model" in described or any("file" in part for part in described.get("parts", ())):
                for key in ("parts", "scale", "rpy"):
                    described.pop(key, None)
                described["model"] = self._object(name)
        for key, material in (("floor", "floor"), ("table", TABLE)):
            if content.get(key, {}).pop("texture", None):
                for texture in self._whole.iterfind(f"asset/texture[@name='{material}'][@file]"):
                    content[key]["texture"] = self._add_file(texture.attrib["file"])

    def _robot(self, content: dict[str, Any]) -> str | dict[str, Any]:
        robot = self._task.robot
        built_in = robot.name in built_in_configs("robot")
        if built_in and load_robot(robot.name).model_dump_json() == robot.model_dump_json():
            return robot.name
        for name, arm in robot.arms.items():
            described = content["arms"][name]
            if arm.model and arm.model.path:
                described["model"]["path"] = self._kept(arm.model.path) or self._arm(name, arm)
                if arm.gripper and not arm.gripper.model:
                    described["gripper"].pop("strength", None)
            if arm.gripper and arm.gripper.model and arm.gripper.model.path:
                if not (path := self._kept(arm.gripper.model.path)):
                    path = self._gripper(name, arm.gripper.prefix(name))
                    for key in ("strength", "mount_yaw"):
                        described["gripper"].pop(key, None)
                described["gripper"]["model"]["path"] = path
        return content

    def _kept(self, path: Path) -> Path | None:
        if path.name not in self._scene.files:
            return None
        return self._add_model(path.name, parse_mjcf_text(self._scene.files[path.name].decode()))

    def _arm(self, name: str, arm: ArmDescription) -> Path:
        model = self._scene.model
        ground = model.body(f"{arm.carrier}/{FLANGE_SITE}").id if arm.carrier else 0
        tops = self._children(ground, f"{name}/", invert(arm.carrier_T_base()))
        flange = f"{name}/{FLANGE_SITE}"
        for top in tops:
            remove_all(top, [body for body in top.iter("body") if body.get("name") == flange])
        return self._cut(f"{name}.xml", tops, f"{name}/")

    def _gripper(self, arm: str, prefix: str) -> Path:
        flange = self._scene.model.body(f"{arm}/{FLANGE_SITE}").id
        tops = self._children(flange, prefix, make_pose((0, 0, 0)))
        return self._cut(f"{arm}_gripper.xml", tops, prefix)

    def _children(self, parent: int, prefix: str, new_T_parent: Pose) -> list[Element]:
        """Copy a body's children whose names have a prefix, with their poses in a new frame."""
        model, children = self._scene.model, []
        for body in map(model.body, range(1, model.nbody)):
            if body.parentid[0] == parent and body.name.startswith(prefix):
                children.append(deepcopy(self._bodies[body.name]))
                set_pose(children[-1], new_T_parent @ make_pose(body.pos, quat2mat(body.quat)))
        return children

    def _object(self, name: str) -> Path:
        body = self._bodies[body_name(name)]
        contents = [each for each in body if each.tag in ("body", "geom", "frame")]
        return self._cut(f"object_{name}.xml", contents, f"{body_name(name)}/")

    def _surroundings(self) -> Path:
        task, world = self._task, deepcopy(self._whole.findall("worldbody")[0])
        apart = {TABLE, *(body_name(n) for n, each in task.objects.items() if each.body is None)}
        robot = tuple(f"{arm}/" for arm in task.robot.arms)
        named = [(each, each.get("name", "")) for each in world.iter()]
        remove_all(world, [e for e, name in named if name in apart or name.startswith(robot)])
        root = model_of(self._whole, "scene", world)
        root.findall("asset")[0].extend(self._whole.iterfind("asset/texture[@type='skybox']"))
        own = {body_name(name): each for name, each in task.objects.items() if each.body}
        for body in root.findall("worldbody//body"):
            described = own.get(body.get("name", ""))
            if described and not described.outline.loose:
                remove_all(body, [*body.findall("freejoint"), *body.findall("*[@type='free']")])

        def as_in_its_file(name: str) -> str:
            owner, _, part = name.partition("/")
            if owner in own:
                return part or str(own[owner].body)
            return name.removeprefix(SCENE_PREFIX)

        rename(root, as_in_its_file)
        return self._add_model("scene.xml", root)

    def _cut(self, file: str, contents: list[Element], prefix: str) -> Path:
        root = model_of(self._whole, Path(file).stem, contents)
        rename(root, lambda name: name.removeprefix(prefix))
        return self._add_model(file, root)

    def _add_model(self, name: str, root: Element) -> Path:
        for compiler in root.iterfind("compiler"):
            for key in ("meshdir", "texturedir", "assetdir"):
                compiler.attrib.pop(key, None)
        for element, key in file_attributes(root):
            self._add_file(element.attrib[key])
        self.files[name] = to_text(root).encode()
        return Path(name)

    def _add_file(self, name: str) -> Path:
        """Take one of the scene's files. Its name comes from a dataset, and will be a path."""
        if name not in self._scene.files or Path(name).name != name or name == "..":
            raise DemoforgeError(f"its scene reads {name!r}, which is not one of its own files.")
        self.files[name] = self._scene.files[name]
        return Path(name)
