"""How a take that has no simulator state holds prims: as objects, and as channels."""

from collections.abc import Iterator, Sequence

import numpy as np

from demoforge_core.config.base import unused_name
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import Stream, VectorStream
from demoforge_data.take.contents import Take
from demoforge_data.take.vectors.layout import POSE
from demoforge_formats.imports.steps import MAX_COLUMNS, Steps
from demoforge_formats.isaac_episodes.manifest import ARTICULATION, CAMERA, RIGID_BODY, XFORM
from demoforge_formats.isaac_episodes.prims import (
    CAMERAS,
    OBJECTS,
    WORLD,
    Prims,
    path_parts,
    prim_path,
    shared_parts,
)

CLOCK = "clock"
"""The channel of an episode's own times."""

_PREFIXES = {ARTICULATION: "links_", XFORM: "xform_", CAMERA: "camera_"}
_LENS = ("focal_length", "horizontal_aperture", "vertical_aperture", "near", "far")
_SIZE = ("width", "height")
_SLASH = "__"
_MAX_STEM = 56


def add_prims(steps: Steps, everything: Sequence[Prims]) -> None:
    """Store recorded prims as a take's objects and channels.

    Isaac Sim lists a link as a rigid body too. That does not make it an object.
    """
    links = {path for prims in everything if prims.type == ARTICULATION for path in prims.paths}
    for prims in everything:
        leaf, poses = path_parts(prims.paths[0])[-1], prims.poses[:, 0]
        if prims.type == ARTICULATION:
            _add_links(steps, prims)
        elif prims.lens is not None:
            size = np.tile(prims.resolution or (), (len(poses), 1))
            values = np.hstack([poses, prims.lens, size])
            columns = (*POSE, *_LENS, *_SIZE)[: values.shape[1]]
            steps.add_channel(_PREFIXES[CAMERA] + leaf, steps.t, values, columns)
        elif prims.paths[0] in links:
            continue
        elif prims.type == RIGID_BODY:
            steps.objects[unused_name(leaf, steps.objects)] = VectorStream(steps.t, poses)
        else:
            steps.add_channel(_PREFIXES[XFORM] + leaf, steps.t, poses, POSE)


def posed_channels(take: Take) -> dict[str, str]:
    """Find the channels that hold prims, and the type of those in each."""
    return {
        name: kind
        for name, channel in take.channels.items()
        for kind, prefix in _PREFIXES.items()
        if name.startswith(prefix) and _holds(kind, channel.names)
    }


def holds_only_poses(take: Take) -> bool:
    return not (take.sim or take.arms) and bool(take.objects or posed_channels(take))


def pose_clock(take: Take) -> Stream:
    """Find the stream that says when the take's poses are known."""
    streams = [*(take.channels[name] for name in posed_channels(take)), *take.objects.values()]
    if not (clock := take.sim.state if take.sim else next(iter(streams), None)):
        raise DemoforgeError("it has neither simulator state nor world poses.")
    return clock


def stored_prims(take: Take, t: Array) -> list[Prims]:
    """Read back a take's prims, from the rows nearest to those times."""
    return [*_from_channels(take, t)] + [
        Prims(RIGID_BODY, name, (prim_path((OBJECTS, name)),), s.values[s.nearest(t), None])
        for name, s in take.objects.items()
    ]


def _add_links(steps: Steps, prims: Prims) -> None:
    """Store an articulation's links.

    A link is named by its path from the last folder that all share, as far as that fits.
    """
    paths, stems = [path_parts(path) for path in prims.paths], list[str]()
    start = max(shared_parts(*paths) - 1, 0)
    for path in paths:
        parts = path[start:]
        while len(parts) > 1 and (parts[0] == WORLD or len(_SLASH.join(parts)) > _MAX_STEM):
            parts = parts[1:]
        stems.append(unused_name(_SLASH.join(parts)[:_MAX_STEM], stems))
    for first in range(0, len(stems), count := MAX_COLUMNS // len(POSE)):
        some = slice(first, first + count)
        columns = [f"{stem}_{part}" for stem in stems[some] for part in POSE]
        name = _PREFIXES[ARTICULATION] + prims.name
        steps.add_channel(name, steps.t, prims.poses[:, some], columns)


def _holds(kind: str, columns: tuple[str, ...]) -> bool:
    if kind == ARTICULATION:
        parts = tuple(column.rpartition("_")[2] for column in columns)
        return bool(parts) and parts == POSE * (len(parts) // len(POSE))
    return columns in ([POSE] if kind == XFORM else [POSE + _LENS, POSE + _LENS + _SIZE])


def _from_channels(take: Take, t: Array) -> Iterator[Prims]:
    for key, kind in posed_channels(take).items():
        channel = take.channels[key]
        name, values = key.removeprefix(_PREFIXES[kind]), channel.values[channel.nearest(t)]
        if kind == ARTICULATION:
            stems = (column.removesuffix("_x") for column in channel.names[:: len(POSE)])
            paths = tuple(prim_path(stem.split(_SLASH)) for stem in stems)
            yield Prims(kind, name, paths, values.reshape(len(t), -1, len(POSE)))
        elif kind == XFORM:
            yield Prims(kind, name, (prim_path([name]),), values[:, None])
        else:
            poses, lens, size = np.split(values, [len(POSE), len(POSE + _LENS)], axis=1)
            sized = size.size and (size[0] >= 1).all() and np.isfinite(size[0]).all()
            resolution = (int(size[0, 0]), int(size[0, 1])) if sized else None
            yield Prims(kind, name, (prim_path((CAMERAS, name)),), poses[:, None], lens, resolution)
