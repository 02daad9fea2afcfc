"""The names of a model's bodies and joints, read without its meshes."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from demoforge_core.config.base import Config
from demoforge_core.errors import ConfigError, lookup
from demoforge_core.task.mjcf_file import parse_mjcf
from demoforge_core.task.model_xml import read_xml

MESH_SUFFIXES = (".stl", ".obj", ".glb", ".gltf", ".dae", ".ply")
_MODEL_SUFFIXES = (".xml", ".mjcf", ".urdf", ".xacro")


class Outline(Config):
    """What can be named in an object. Takes store it, as they do not store the model's file."""

    root: str = ""
    """The body that is as good as the object itself, if there is one."""
    bodies: tuple[str, ...] = ()
    """The others."""
    joints: tuple[str, ...] = ()
    """Hinges and slides."""
    loose: bool = True
    """False for a body of the scene that has no free joint."""


def safe_name(name: str) -> str:
    """Make a body's or a joint's name fit for a column's."""
    return re.sub(r"[^A-Za-z0-9_.-]", "_", name)


def is_mesh(path: Path) -> bool:
    return path.suffix.lower() in MESH_SUFFIXES


def is_urdf(path: Path) -> bool:
    return read_xml(path).tag == "robot"


def model_outline(path: Path) -> Outline:
    """Outline an MJCF, URDF or mesh file."""
    if not path.is_file():
        raise ConfigError(f"{path}: no such file.")
    if is_mesh(path):
        return Outline()
    if path.suffix.lower() not in _MODEL_SUFFIXES:
        kinds = ", ".join(suffix[1:].upper() for suffix in MESH_SUFFIXES)
        raise ConfigError(f"{path}: a model is MJCF, URDF or a mesh. Export it as one of {kinds}.")
    if is_urdf(path):
        return _urdf_outline(read_xml(path))
    spec = read_mjcf(path)
    root = root_body(spec)
    return _outline(root or spec.worldbody, (), root=safe_name(root.name) if root else "")


def scene_outlines(path: Path, bodies: Collection[str]) -> dict[str, Outline]:
    """Outline some bodies of an MJCF scene. One that lies within another is no part of it."""
    import mujoco

    spec = read_mjcf(path)
    known = {body.name: body for body in spec.bodies[1:] if body.name}
    outlines = {}
    for name in bodies:
        body = lookup("body", name, known)
        loose = any(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in body.joints)
        outlines[name] = _outline(body, bodies, loose=loose)
    return outlines


def read_mjcf(path: Path) -> Any:
    """Parse an MJCF file as an MjSpec, in which every joint and its body has a name."""
    if (root := read_xml(path)).tag != "mujoco":
        raise ConfigError(f"{path}: it starts with <{root.tag}>, and MJCF starts with <mujoco>.")
    spec = parse_mjcf(path)
    for number, body in enumerate(spec.bodies):
        for index, joint in enumerate(filter(is_hinge_or_slide, body.joints)):
            body.name = body.name or f"body{number}"
            joint.name = joint.name or f"{body.name}_joint{index or ''}"
    return spec


def is_hinge_or_slide(joint: Any) -> bool:
    import mujoco

    return joint.type in (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE)


def root_body(spec: Any) -> Any:
    """Find the one body that holds all of an object's model, or None."""
    import mujoco

    world = spec.worldbody
    if len(world.bodies) != 1 or any(g.type != mujoco.mjtGeom.mjGEOM_PLANE for g in world.geoms):
        return None
    (body,) = world.bodies
    return body if all(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in body.joints) else None


def bodies_below(body: Any, apart: Collection[str] = ()) -> Iterator[Any]:
    """Yield the descendants of an MjSpec's body, but for the branches that are named `apart`."""
    for child in body.bodies:
        if child.name not in apart:
            yield child
            yield from bodies_below(child, apart)


def _outline(top: Any, apart: Collection[str], root: str = "", loose: bool = True) -> Outline:
    below = list(bodies_below(top, apart))
    joints = [j for body in (top, *below) for j in body.joints if is_hinge_or_slide(j)]
    return Outline(
        root=root,
        bodies=tuple(safe_name(body.name) for body in below if body.name),
        joints=tuple(safe_name(joint.name) for joint in joints),
        loose=loose,
    )


def _urdf_outline(robot: ElementTree.Element) -> Outline:
    children = {child.get("link") for child in robot.iterfind("joint/child")}
    links = [link.get("name", "") for link in robot.iterfind("link")]
    moving = ("revolute", "continuous", "prismatic")
    joints = [j.get("name", "") for j in robot.iterfind("joint") if j.get("type") in moving]
    roots = [link for link in links if link not in children and link != "world"]
    return Outline(
        root=safe_name(roots[0]) if roots else "",
        bodies=tuple(safe_name(link) for link in links if link in children),
        joints=tuple(map(safe_name, joints)),
    )
