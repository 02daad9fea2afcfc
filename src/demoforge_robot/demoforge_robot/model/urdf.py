"""Reads a URDF as an MjSpec, making up for what MuJoCo's own reader leaves out."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco

from demoforge_core.config.installed_files import install_prefixes
from demoforge_core.errors import ConfigError
from demoforge_robot.model.jaws import tie_joints

# Links touch everything but one another: a URDF does not say which pairs overlap by design.
_CONTYPE, _CONAFFINITY = 2, 1


def load_urdf(path: Path, with_visuals: bool = False) -> Any:
    """Load a URDF. Its collision shapes are also what is drawn, as MuJoCo cannot read COLLADA.

    A caller that asks for it `with_visuals` must convert the meshes, and say which links collide.
    """
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise ConfigError(f"{path}: not XML ({error}).") from None
    if any("xacro" in element.tag for element in root.iter()):
        raise ConfigError(f"{path}: it has xacro macros. Expand them first: xacro FILE > FILE.urdf")
    if not with_visuals:
        _complete_robot(root)
    files: dict[str, Path] = {}
    for mesh in root.iterfind(f"link/{'*' if with_visuals else 'collision'}/geometry/mesh"):
        file = locate_file(mesh.get("filename", ""), path)
        # MuJoCo names a mesh by its file's stem, which a visual and a collision mesh often share.
        alias = f"{file.stem}-{len(files)}.stl"
        files[alias] = file
        mesh.set("filename", alias if with_visuals else str(file))
    # Many files repeat these names, of which MuJoCo would print warnings.
    for shape in root.iterfind("link/*[geometry]") if with_visuals else ():
        shape.attrib.pop("name", None)
    for own in root.findall("mujoco"):
        root.remove(own)
    options = {"fusestatic": "false", "strippath": "false", "discardvisual": "true"}
    options |= {"discardvisual": "false"} if with_visuals else {"balanceinertia": "true"}
    ElementTree.SubElement(ElementTree.SubElement(root, "mujoco"), "compiler", options)
    mimics = {}
    for joint in root.iterfind("joint[mimic]"):
        mimics[joint.get("name", "")] = mimic = joint.findall("mimic")[0]
        joint.remove(mimic)

    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, "unicode"))
    spec.compiler.discardvisual = False
    for mesh in spec.meshes if with_visuals else ():
        mesh.file = str(files[mesh.file])
    for geom in () if with_visuals else spec.geoms:
        geom.contype, geom.conaffinity = _CONTYPE, _CONAFFINITY
    for name, mimic in mimics.items():
        offset, factor = float(mimic.get("offset", 0)), float(mimic.get("multiplier", 1))
        tie_joints(spec, name, mimic.get("joint", ""), offset, factor)
    return spec


def _complete_robot(root: ElementTree.Element) -> None:
    """Make up for what CAD exporters leave out: collision shapes, and the motors' real limits."""
    has_none = root.find("link/collision") is None
    joints = (joint for joint in root.iterfind("joint") if joint.get("type") != "fixed")
    moving = {child.get("link") for joint in joints for child in joint.iterfind("child")}
    for link in root.iterfind("link"):
        if link.find("collision") is None and (has_none or link.get("name") in moving):
            for visual in link.findall("visual"):
                mesh = visual.find("geometry/mesh")
                if mesh is None or mesh.get("filename", "").lower().endswith((".stl", ".obj")):
                    visual.tag = "collision"
    for limit in root.iterfind("joint/limit[@effort='1'][@velocity='1']"):
        del limit.attrib["effort"]


def locate_file(name: str, urdf: Path, kind: str = "mesh") -> Path:
    """Find a file that a URDF names. A package is looked for near it, then where installed."""
    places = [urdf.parent / name.removeprefix("file://")]
    if name.startswith("package://"):
        package, _, rest = name.removeprefix("package://").partition("/")
        places = [folder / inner / rest for folder in urdf.parents for inner in (package, "")]
        places += [prefix / "share" / package / rest for prefix in install_prefixes()]
    for place in places:
        if place.is_file():
            return place
    raise ConfigError(f"{urdf}: the {kind} {name} is not found near it, nor in a sourced package.")
