"""Divides a mesh into convex pieces, since MuJoCo collides only convex shapes."""

import hashlib
import logging
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array
from demoforge_data.files.durable import write_whole
from demoforge_sim.scene.cache import model_cache
from demoforge_sim.scene.mesh_files import Surface

_CONVEX_DEPTH = 0.01
"""A dent up to this share of a mesh's size is no concavity."""
_MAX_SHELLS = 200
_PROBES = 2000
_MAX_HULL_VERTICES = 1000
"""Of more, only the outermost in each of 642 directions count, to keep contacts quick."""
_REMESH_FROM_FACES = 20_000
_COACD = {
    "threshold": 0.04,
    "mcts_nodes": 10,
    "mcts_iterations": 40,
    "mcts_max_depth": 2,
    "resolution": 1000,
    "preprocess_resolution": 60,
    "decimate": True,
    "max_ch_vertex": 64,
    "seed": 0,
}


def convex_pieces(surface: Surface, origin: Path) -> list[Surface]:
    """Give convex pieces that fill the mesh. They are found once, and then read from the cache."""
    import filelock

    key = surface.vertices.tobytes() + surface.faces.tobytes() + repr(_COACD).encode()
    path = model_cache() / f"{hashlib.sha256(key).hexdigest()[:24]}.npz"
    # Several nodes build the scene at once, and all must get the very same pieces.
    with filelock.FileLock(path.with_suffix(".lock")):
        with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(path) as stored:
            arrays = list(stored.values())
            return [Surface(*pair) for pair in zip(arrays[::2], arrays[1::2], strict=True)]
        pieces, content = _decompose(surface, origin), BytesIO()
        np.savez(content, *(array for piece in pieces for array in (piece.vertices, piece.faces)))
        write_whole(path, content.getvalue())
        return pieces


def _decompose(surface: Surface, origin: Path) -> list[Surface]:
    import trimesh

    size = float(np.ptp(surface.vertices, axis=0).max())
    mesh = trimesh.Trimesh(surface.vertices / (size or 1), surface.faces)
    if not (whole := _hull(mesh.vertices)):
        raise ConfigError(f"{origin}: it is flat, so it cannot collide. Give it some thickness.")
    hulls = [whole] if _is_convex(mesh, whole) else _convex_shells(mesh) or _coacd(mesh, origin)
    return [Surface(np.array(hull.vertices) * size, np.array(hull.faces)) for hull in hulls]


def _convex_shells(mesh: Any) -> list[Any]:
    """Give the mesh's separate shells if each is convex, as when it was decomposed before."""
    if not 1 < mesh.body_count <= _MAX_SHELLS:
        return []
    pairs = [(shell, _hull(shell.vertices)) for shell in mesh.split(only_watertight=False)]
    fit = all(hull and shell.is_watertight and _is_convex(shell, hull) for shell, hull in pairs)
    # The inner wall of a closed, hollow thing is a shell that faces inwards.
    return [hull for _, hull in pairs] if fit and all(s.volume > 0 for s, _ in pairs) else []


def _coacd(mesh: Any, origin: Path) -> list[Any]:
    import coacd

    logging.getLogger(__name__).warning(
        "%s is concave. Dividing it into convex pieces, once, can take a minute.", origin.name
    )
    coacd.set_log_level("off")
    if mesh.is_watertight:
        mesh.fix_normals(multibody=False)
    mode = "on" if len(mesh.faces) > _REMESH_FROM_FACES else "auto"
    pieces = coacd.run_coacd(coacd.Mesh(mesh.vertices, mesh.faces), preprocess_mode=mode, **_COACD)
    if hulls := [hull for vertices, _ in pieces if (hull := _hull(vertices))]:
        return hulls
    raise ConfigError(f"{origin}: it encloses no volume. Close its holes, or give it thickness.")


def _hull(vertices: Array) -> Any:
    """Give the convex hull of points in a unit box, or None if they are as good as flat."""
    import trimesh

    if len(vertices) < 4:
        return None
    thinnest = np.linalg.svd(vertices - vertices.mean(axis=0), compute_uv=False)[-1]
    if thinnest / len(vertices) ** 0.5 < 1e-5:
        return None
    if len(vertices) > _MAX_HULL_VERTICES:
        directions = trimesh.creation.icosphere(subdivisions=3).vertices
        vertices = vertices[np.unique([(vertices @ way).argmax() for way in directions])]
    return trimesh.convex.convex_hull(vertices)


def _is_convex(mesh: Any, hull: Any) -> bool:
    """Tell whether all of the mesh lies on its hull, and covers it."""
    largest = np.argsort(mesh.area_faces)[-_PROBES:]
    spread = np.linspace(0, len(mesh.faces) - 1, min(len(mesh.faces), _PROBES), dtype=int)
    normals = hull.face_normals[hull.area_faces > 1e-12]
    offsets = (normals * hull.triangles_center[hull.area_faces > 1e-12]).sum(axis=1)
    probes = mesh.triangles_center[np.union1d(largest, spread)]
    depth = max((offsets - normals @ probe).min() for probe in probes)
    # A bowl with no thickness lies wholly on its hull, but leaves the top open.
    return bool(depth < _CONVEX_DEPTH and mesh.area > 0.95 * hull.area)
