"""Gives a URDF's visuals the textures of their materials, which MuJoCo's reader drops."""

import logging
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco

from demoforge_core.errors import ConfigError
from demoforge_robot.model.urdf import locate_file
from demoforge_sim.scene.meshes import is_solid
from demoforge_sim.scene.textures import as_png


def add_urdf_textures(spec: Any, path: Path) -> None:
    """Texture the spec that was read from that file. An image that is missing gets a warning."""
    robot = ElementTree.parse(path).getroot()
    by_material = {
        material.get("name"): texture.get("filename")
        for material in robot.iter("material")
        for texture in material.iterfind("texture")
    }
    for link in robot.iterfind("link[visual]"):
        drawn = [geom for geom in spec.body(link.get("name")).geoms if not is_solid(geom)]
        for visual, geom in zip(link.iterfind("visual"), drawn, strict=False):
            for material in visual.iterfind("material"):
                own = [texture.get("filename") for texture in material.iterfind("texture")]
                if file := own[0] if own else by_material.get(material.get("name")):
                    _paint(spec, geom, file, path)


def _paint(spec: Any, geom: Any, file: str, urdf: Path) -> None:
    try:
        image = as_png(locate_file(file, urdf, "texture"))
    except ConfigError as error:
        logging.getLogger(__name__).warning("%s It is drawn without it.", error)
        return
    names = {texture.file: texture.name for texture in spec.textures}
    if not (name := names.get(str(image))):
        name = f"texture{len(names)}"
        spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, file=str(image))
        spec.add_material(name=name).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    geom.material, geom.rgba = name, (1, 1, 1, 1)
