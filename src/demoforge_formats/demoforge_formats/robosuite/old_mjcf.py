"""Mends what today's MuJoCo refuses in robosuite's MJCF, or would draw wrongly."""

from typing import Any
from xml.etree.ElementTree import Element

import mujoco

from demoforge_core.errors import DemoforgeError
from demoforge_robot.model.mjcf_parts import to_text

_COMPILER_KEYS = ("angle", "eulerseq", "boundmass", "boundinertia", "inertiafromgeom")
"""Those that are kept. The others name folders, or MuJoCo has dropped them."""
_HIDDEN_GROUP = "3"
_HULL_VERTICES = "10000"
_MAX_PIXELS = 2**25


def modernise(root: Element) -> None:
    """Mend a model in which every geom has a name.

    Raises:
        ValueError: From MuJoCo, if it still cannot parse the model.
    """
    with_groups = root.findall("compiler[@inertiagrouprange]")
    weighed_groups = [compiler.attrib["inertiagrouprange"] for compiler in with_groups]
    _mend_syntax(root)
    spec = mujoco.MjSpec.from_string(to_text(root))
    for groups in weighed_groups:
        _weigh_only(root, spec, groups)
    _hide_collision_shapes(root, spec)
    _allow_flat_meshes(root)
    # Stating this keeps a mesh as MuJoCo reads it, colliding as its hull as it did in robosuite.
    for mesh in root.iterfind("asset/mesh"):
        mesh.set("maxhullvert", _HULL_VERTICES)


def _mend_syntax(root: Element) -> None:
    for compiler in root.iterfind("compiler"):
        compiler.attrib = {key: value for key, value in compiler.items() if key in _COMPILER_KEYS}
    for texture in root.iterfind("asset/texture"):
        if int(texture.get("width", 0)) * int(texture.get("height", 0)) > _MAX_PIXELS:
            raise DemoforgeError(f"its scene has a texture of more than {_MAX_PIXELS} pixels.")
    # Sensors' and users' extra numbers need a <size> that is not kept.
    for element in root.iter():
        element.attrib.pop("user", None)
    # robosuite 1.0 wrote some positions as Python lists.
    for element in root.iterfind(".//*[@pos]"):
        if element.attrib["pos"].startswith("["):
            element.set("pos", element.attrib["pos"].strip("[]").replace(",", " "))
    # Older versions wrote the top class inside a nameless one, which is now a repeat.
    for top in root.iterfind("default"):
        for inner in top.findall("default[@class='main']"):
            top.extend(inner)
            top.remove(inner)


def _allow_flat_meshes(root: Element) -> None:
    """MuJoCo now refuses a mesh with no volume. Spare those whose volume gives no body its mass."""
    moving = [b for b in root.iter("body") if any(child.tag.endswith("joint") for child in b)]
    carried = {each for body in moving for each in body.iter("body")}
    weighed = [body for body in carried if body.find("inertial") is None]
    with_mass = [geom for body in weighed for geom in body.iterfind("geom")]
    needed = {geom.get("mesh") for geom in with_mass if geom.get("mass") != "0"}
    for mesh in root.iterfind("asset/mesh"):
        if mesh.get("name") not in needed:
            mesh.set("inertia", "shell")


def _weigh_only(root: Element, spec: Any, groups: str) -> None:
    """Take the mass from the geoms outside a range of groups, so that groups are free to change."""
    first, last = map(int, groups.split())
    for geom in root.iterfind("worldbody//geom"):
        if not first <= spec.geom(geom.get("name")).group <= last:
            geom.set("mass", "0")


def _hide_collision_shapes(root: Element, spec: Any) -> None:
    """Stop drawing group 0, in which robosuite keeps garish shapes beside the drawn ones."""
    for body in root.iterfind("worldbody/body"):
        groups = {geom: spec.geom(geom.get("name")).group for geom in body.iter("geom")}
        if 1 in groups.values():
            for geom, group in groups.items():
                if group == 0:
                    geom.set("group", _HIDDEN_GROUP)
