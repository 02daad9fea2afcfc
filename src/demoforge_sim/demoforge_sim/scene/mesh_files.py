"""Reads meshes as people export them, in metres with z up where their format says which that is."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array
from demoforge_sim.scene.cache import cached_file
from demoforge_sim.scene.textures import png_file

MAX_MESH_MB = 100
MAX_TRIANGLES = 500_000

_Y_UP = np.array([(1.0, 0, 0), (0, 0, -1), (0, 1, 0)])
_X_UP = np.array([(0.0, -1, 0), (0, 0, -1), (1, 0, 0)])


@dataclass(frozen=True)
class Surface:
    """Triangles of one look."""

    vertices: Array
    faces: NDArray[np.int64]
    uv: Array | None = None
    texture: Path | None = None
    rgba: tuple[float, ...] | None = None

    @classmethod
    def joined(cls, surfaces: Sequence["Surface"]) -> "Surface":
        """Join surfaces into one, with their texture coordinates if all have them."""
        starts = np.cumsum([0, *(len(each.vertices) for each in surfaces)])
        uvs = [each.uv for each in surfaces if each.uv is not None]
        return cls(
            np.vstack([each.vertices for each in surfaces]),
            np.vstack([each.faces + start for each, start in zip(surfaces, starts, strict=False)]),
            np.vstack(uvs) if len(uvs) == len(surfaces) else None,
        )

    def file(self) -> Path:
        """Write it in MuJoCo's own binary format, which is the quickest to read."""
        # MuJoCo wants four vertices, and has a texture's first row at the top.
        rows = np.arange(max(len(self.vertices), 4)) % len(self.vertices)
        uv = np.empty((0, 2)) if self.uv is None else self.uv[rows] * (1, -1) + (0, 1)
        counts = np.array([len(rows), 0, len(uv), len(self.faces)])
        arrays = ((counts, "<i4"), (self.vertices[rows], "<f4"), (uv, "<f4"), (self.faces, "<i4"))
        return cached_file(b"".join(array.astype(kind).tobytes() for array, kind in arrays), ".msh")


def read_mesh(path: Path, turn_up: bool = True) -> list[Surface]:
    """Read a mesh's surfaces. Without `turn_up`, COLLADA's up axis is ignored, as in ROS."""
    content, suffix = _read_within_limits(path), path.suffix.lower()
    import trimesh

    # trimesh logs a traceback for each thing that it skips.
    logging.getLogger("trimesh").setLevel(logging.ERROR)
    side_files = _SideFiles(path.parent)
    try:
        scene = trimesh.load_scene(BytesIO(content), suffix[1:], resolver=side_files, process=False)
        meshes = [m for m in scene.dump() if isinstance(m, trimesh.Trimesh) and len(m.faces)]
    except Exception:  # noqa: BLE001 (its readers raise whatever their parsing runs into)
        meshes = []
    if not meshes and side_files.missing and suffix == ".gltf":
        raise ConfigError(f"{path}: it needs the file {side_files.missing[-1]}, which is missing.")
    for missing in side_files.missing:
        logging.getLogger(__name__).warning(
            "%s is missing, so %s is drawn without it.", missing, path.name
        )
    if not meshes:
        raise ConfigError(
            f"{path}: no triangles can be read from it as {suffix[1:].upper()}. Export it again, "
            "uncompressed."
        )
    _check_triangles(path, sum(len(mesh.faces) for mesh in meshes))
    if any(mesh.faces.min() < 0 or mesh.faces.max() >= len(mesh.vertices) for mesh in meshes):
        raise ConfigError(f"{path}: some of its faces use vertices that it lacks. Export it again.")
    to_ours = _Y_UP if suffix in (".glb", ".gltf") else np.eye(3)
    if suffix == ".dae":
        to_ours = _collada_axes(content, turn_up)
    surfaces = [_surface(mesh, to_ours) for mesh in meshes]
    if not all(np.isfinite(each.vertices).all() for each in surfaces):
        raise ConfigError(f"{path}: some of its vertices are not numbers. Export it again.")
    return _by_look(surfaces)


class _SideFiles:
    """Finds a mesh's materials and textures, whichever machine's paths it names them by."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.missing: list[Path] = []

    def get(self, name: str) -> bytes:
        given = Path(unquote(name.strip().strip('"')).removeprefix("file://").replace("\\", "/"))
        places = (given, given.name, Path("textures", given.name))
        for path in (self._folder / place for place in places):
            if path.is_file():
                return path.read_bytes()
        self.missing.append(self._folder / given)
        raise FileNotFoundError(name)

    __getitem__ = get


def _read_within_limits(path: Path) -> bytes:
    try:
        if (megabytes := path.stat().st_size / 1e6) > MAX_MESH_MB:
            raise ConfigError(
                f"{path}: it has {megabytes:.0f} MB, and the limit is {MAX_MESH_MB}. Decimate it."
            )
        content = path.read_bytes()
    except FileNotFoundError:
        raise ConfigError(f"{path}: no such mesh file.") from None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    if content.startswith(b"version https://git-lfs"):
        raise ConfigError(f"{path}: it is only a Git LFS pointer. Fetch the mesh: git lfs pull")
    # Counting is far quicker than parsing.
    if path.suffix.lower() == ".obj":
        _check_triangles(path, content.count(b"\nf "))
    elif path.suffix.lower() == ".stl":
        _check_triangles(path, content.count(b"endfacet") or (len(content) - 84) // 50)
        # Some programs pad a binary file. Text has no count here that could fit its length.
        content = content[: 84 + 50 * (int.from_bytes(content[80:84], "little") or len(content))]
    return content.removeprefix(b"\xef\xbb\xbf")


def _check_triangles(path: Path, count: int) -> None:
    if count > MAX_TRIANGLES:
        raise ConfigError(
            f"{path}: it has {count:,} faces, and a mesh may have {MAX_TRIANGLES:,}. Decimate it."
        )


def _collada_axes(content: bytes, turn_up: bool) -> Array:
    """Give the matrix from a COLLADA file's unit and axes to ours. Its default is y up."""
    unit = re.search(rb"""<unit\b[^>]*\bmeter=["']([-+.\deE]+)["']""", content)
    up = re.search(rb"<up_axis>\s*([XYZ])_UP", content)
    turn = {b"X": _X_UP, b"Y": _Y_UP, b"Z": np.eye(3)}[up[1] if up else b"Y"]
    return (turn if turn_up else np.eye(3)) * (float(unit[1]) if unit else 1.0)


def _surface(mesh: Any, to_ours: Array) -> Surface:
    mesh.merge_vertices(merge_norm=True, digits_vertex=12)
    mesh.remove_unreferenced_vertices()
    visual, vertices, faces = mesh.visual, mesh.vertices @ to_ours.T, np.array(mesh.faces)
    if visual.kind != "texture":
        return Surface(vertices, faces, rgba=_rgba(visual.main_color) if visual.kind else None)
    material, uv = visual.material, visual.uv
    uv = np.nan_to_num(uv[:, :2]) if uv is not None and len(uv) == len(vertices) else None
    if hasattr(material, "baseColorTexture"):
        image, colour = material.baseColorTexture, material.baseColorFactor
    else:
        # trimesh makes up a material, with an image of 2 by 2, for a mesh that has none.
        made_up = material.image is not None and material.image.size == (2, 2)
        if made_up and not getattr(material.image, "format", None):
            return Surface(vertices, faces, uv)
        image, colour = material.image, None if material.image else material.diffuse
    texture = png_file(image) if image is not None and uv is not None else None
    return Surface(vertices, faces, uv, texture, None if colour is None else _rgba(colour))


def _rgba(colour: Array) -> tuple[float, ...]:
    return tuple(round(float(each) / 255, 3) for each in colour)


def _by_look(surfaces: list[Surface]) -> list[Surface]:
    groups: dict[tuple[Path | None, tuple[float, ...] | None], list[Surface]] = {}
    for surface in surfaces:
        groups.setdefault((surface.texture, surface.rgba), []).append(surface)
    joined = {look: Surface.joined(group) for look, group in groups.items()}
    return [Surface(each.vertices, each.faces, each.uv, *look) for look, each in joined.items()]
