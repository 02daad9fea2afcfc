"""Cuts a part out of an MJCF model, as a model of its own."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from transforms3d.quaternions import mat2quat

from demoforge_core.geometry.poses import Pose

_SETTINGS = ("compiler", "default")
_DEPENDENTS = ("tendon", "contact", "equality", "actuator")
"""Sections that refer to bodies and what they hold. Tendons are first: others refer to them."""
_KINDS = ("body", "joint", "geom", "site", "tendon")


def model_of(whole: Element, name: str, contents: Iterable[Element]) -> Element:
    """Make a model whose world holds copies of `contents`.

    It keeps the assets that they use, and the actuators and constraints that need nothing else.
    """
    root = Element("mujoco", model=name)
    root.extend(deepcopy(section) for section in whole if section.tag in _SETTINGS)
    assets = ElementTree.SubElement(root, "asset")
    world = ElementTree.SubElement(root, "worldbody")
    world.extend(map(deepcopy, contents))
    present = {(each.tag.removeprefix("free"), each.get("name")) for each in world.iter()}
    present.add(("body", "world"))
    for tag in _DEPENDENTS:
        kept = [each for each in whole.iterfind(f"{tag}/*") if _references(each) <= present]
        present |= {(tag, each.get("name")) for each in kept}
        if kept:
            ElementTree.SubElement(root, tag).extend(map(deepcopy, kept))
    # Materials come before textures, which only they use.
    for kind in ("mesh", "hfield", "material", "texture"):
        used = {each.get(kind) for each in root.iter()} - {None}
        for asset in whole.iterfind(f"asset/{kind}"):
            if asset.get("name") in used:
                assets.append(deepcopy(asset))
    return root


def remove_all(root: Element, elements: Iterable[Element]) -> None:
    """Remove elements from wherever they are in a tree."""
    parents = {child: parent for parent in root.iter() for child in parent}
    for element in list(elements):
        parents[element].remove(element)


def rename(root: Element, new_name: Callable[[str], str]) -> None:
    """Rename a model's bodies, and whatever is in them or refers to them. Assets keep theirs."""
    for section in root.iterfind("*"):
        for element in section.iter() if section.tag in ("worldbody", *_DEPENDENTS) else ():
            for key, name in element.items():
                if key.rstrip("12") in ("name", *_KINDS):
                    element.set(key, new_name(name))


def set_pose(element: Element, parent_T_element: Pose) -> None:
    for key in ("euler", "axisangle", "xyaxes", "zaxis"):
        element.attrib.pop(key, None)
    element.set("pos", numbers(parent_T_element[:3, 3]))
    element.set("quat", numbers(mat2quat(parent_T_element[:3, :3])))


def numbers(values: Iterable[float]) -> str:
    return " ".join(f"{round(value, 9) + 0.0:.9g}" for value in values)


def to_text(root: Element) -> str:
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"


def _references(element: Element) -> set[tuple[str, str | None]]:
    found = ((key.rstrip("12"), name) for each in element.iter() for key, name in each.items())
    return {(kind, name) for kind, name in found if kind in _KINDS}
