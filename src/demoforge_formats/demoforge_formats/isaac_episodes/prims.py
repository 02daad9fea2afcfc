"""World poses over time, under USD's paths."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, Self

import numpy as np

from demoforge_core.config.base import as_name
from demoforge_core.geometry.poses import Array
from demoforge_formats.isaac_episodes.layout import LENS, TrackData, pose_arrays
from demoforge_formats.isaac_episodes.manifest import ARTICULATION, CAMERA, Track

WORLD, OBJECTS, CAMERAS = "World", "Objects", "Cameras"
"""The root of the paths that we write, and two folders in it."""


@dataclass(frozen=True)
class Prims:
    """An articulation's links, or one body, frame or camera."""

    type: str
    name: str
    paths: tuple[str, ...]
    poses: Array
    """By frame and then by path, flat. A camera looks along its -z, with +y up."""
    lens: Array | None = None
    """By frame: the focal length, the aperture's width and height, and the near and far planes."""
    resolution: tuple[int, int] | None = None

    @classmethod
    def of(cls, data: TrackData) -> Self:
        track, poses = data.track, data.poses()
        lens = np.column_stack([data.arrays[k] for k in LENS]) if track.type == CAMERA else None
        poses = poses.reshape(len(poses), -1, 7)
        return cls(track.type, track.name, track.paths, poses, lens, track.resolution)

    def rows(self, index: Any) -> Self:
        lens = None if self.lens is None else self.lens[index]
        return replace(self, poses=self.poses[index], lens=lens)

    def resized(self, width: int, height: int) -> Self:
        """Give a camera another resolution, with the same vertical field and square pixels."""
        lens = np.array(self.lens)
        lens[:, 1] = lens[:, 2] * width / height
        return replace(self, lens=lens, resolution=(width, height))

    def track_data(self) -> TrackData:
        group = f"{'cameras' if self.type == CAMERA else 'state'}/{self.name}"
        root = self.paths[0]
        track = Track(type=self.type, group=group, prim_path=root, resolution=self.resolution)
        if self.type == ARTICULATION:
            track = track.model_copy(update={"link_paths": self.paths, "include_root": True})
            return TrackData(track, pose_arrays(track, self.poses))
        arrays = pose_arrays(track, self.poses[:, 0])
        if self.lens is not None:
            arrays |= dict(zip(LENS, (*self.lens.T[:3], self.lens[:, 3:]), strict=True))
        return TrackData(track, arrays)


def prim_path(parts: Sequence[str]) -> str:
    return "/".join(("", WORLD, *map(as_name, parts)))


def shared_parts(*paths: Sequence[str]) -> int:
    """Count the leading names that all of the paths share."""
    levels = zip(*paths, strict=False)
    return sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, levels))


def path_parts(path: str) -> tuple[str, ...]:
    """Split a prim path into names, spelt as ours would be."""
    return tuple(as_name(part) for part in path.split("/") if part) or (WORLD,)
