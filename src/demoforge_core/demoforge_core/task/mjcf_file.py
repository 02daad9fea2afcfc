"""Parses an MJCF file, with the files that it includes and the models that it attaches."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from demoforge_core.errors import ConfigError
from demoforge_core.task.model_errors import model_problem
from demoforge_core.task.model_xml import read_xml


def parse_mjcf(path: Path, readers: tuple[Path, ...] = ()) -> Any:
    """Make an MjSpec, in which the assets of attached models have whole paths.

    MuJoCo leaves those relative to a folder that it does not tell, so each is read by itself too.

    Args:
        readers: The files that led to this one.
    """
    import mujoco

    path = path.absolute()
    elements = list(_elements(path, path.parent, readers))
    models = {}
    for element, folder in elements:
        if element.tag == "model":
            file = _named_file(element, folder, path.parent)
            model = parse_mjcf(file, (*readers, path.resolve()))
            models[element.get("name", model.modelname)] = model, file.parent
    try:
        # MuJoCo goes by a file's suffix, and knows only this one.
        if path.suffix == ".xml":
            spec = mujoco.MjSpec.from_file(str(path))
        elif any(element.tag in ("include", "model") for element, _ in elements):
            raise ConfigError(f"{path}: a file that reads others must end in .xml. Rename it.")
        else:
            spec = mujoco.MjSpec.from_string(path.read_text(errors="replace"))
    except ValueError as error:
        raise ConfigError(model_problem(path, error)) from None
    for element, _ in elements:
        if element.tag == "attach" and element.get("model") in models:
            model, folder = models[element.attrib["model"]]
            _locate_assets(spec, element.get("prefix", ""), model, folder)
    return spec


def _elements(
    path: Path, top_folder: Path, readers: tuple[Path, ...]
) -> Iterator[tuple[Element, Path]]:
    """Yield the elements of a file and of all that it includes, each with its file's folder."""
    if path.resolve() in readers:
        raise ConfigError(f"{path}: it includes or attaches itself, by way of {readers[-1].name}.")
    for element in read_xml(path).iter():
        yield element, path.parent
        if element.tag == "include":
            included = _named_file(element, top_folder, path.parent)
            yield from _elements(included, top_folder, (*readers, path.resolve()))


def _named_file(element: Element, *folders: Path) -> Path:
    """Find an element's file in the first folder that has it."""
    files = [folder / element.get("file", "") for folder in folders]
    for file in files:
        if file.is_file():
            return file
    raise ConfigError(f"{files[0]}: no such file. It is named in <{element.tag}>.")


def _locate_assets(spec: Any, prefix: str, model: Any, folder: Path) -> None:
    """Give whole paths to the assets that a spec got from a model in that folder."""
    for mesh in model.meshes:
        if mesh.file and (attached := spec.mesh(prefix + mesh.name)):
            attached.file = str(folder / model.meshdir / mesh.file)
            attached.compiler.meshdir = ""
    for texture in model.textures:
        if attached := spec.texture(prefix + texture.name):
            attached.file, *attached.cubefiles = (
                str(folder / model.texturedir / file) if file else ""
                for file in (texture.file, *texture.cubefiles)
            )
            attached.compiler.texturedir = ""
