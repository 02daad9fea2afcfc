"""Keeps MJCF that came inside someone else's file from reading this machine's files."""

from collections.abc import Collection, Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from demoforge_core.errors import DemoforgeError

_ASSETS = ("mesh", "texture", "hfield", "skin")
"""The elements whose files hold only data. Another's, such as an include's, could name more."""


def parse_mjcf_text(text: str) -> Element:
    """Parse MJCF text without MuJoCo, which would open the files that it names."""
    if "<!DOCTYPE" in text:
        raise DemoforgeError("its scene has a DOCTYPE, which MJCF does not use.")
    try:
        root = ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError) as error:
        raise DemoforgeError(f"its scene is not XML ({error}).") from None
    if root.tag != "mujoco":
        raise DemoforgeError(f"its scene is not MJCF: it begins with <{root.tag}>.")
    return root


def file_attributes(root: Element) -> Iterator[tuple[Element, str]]:
    """Yield each element and attribute that names a mesh's or a texture's file.

    Raises:
        DemoforgeError: If the model would read any other kind of file.
    """
    for element in root.iter():
        for key, value in element.items():
            if key.startswith("file") and value:
                if element.tag not in _ASSETS:
                    raise DemoforgeError(
                        f"its scene reads {value!r} through <{element.tag}>, and may read only "
                        "meshes and textures."
                    )
                yield element, key


def refuse_outside_files(text: str, files: Collection[str]) -> None:
    """Refuse a stored scene that names any file but those that came with it."""
    for element, key in file_attributes(parse_mjcf_text(text)):
        if (name := element.attrib[key]) not in files:
            raise DemoforgeError(f"its scene reads {name!r}, which is not one of its own files.")
