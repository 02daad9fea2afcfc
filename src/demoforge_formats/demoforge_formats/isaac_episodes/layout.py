"""The arrays that each type of track has in an episode, with one row a frame."""

import math
from dataclasses import dataclass, field

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_formats.imports.steps import MAX_COLUMNS
from demoforge_formats.isaac_episodes import manifest
from demoforge_formats.isaac_episodes.manifest import Track

CLOCKS = ("sim_time", "physics_step", "wall_time")
LENS = ("focal_length", "horizontal_aperture", "vertical_aperture", "clipping_range")
STICKS = ("trigger", "squeeze", "thumbstick_x", "thumbstick_y")
CLICKS = ("primary_click", "secondary_click", "thumbstick_click")
VALUE = "value"

_NUMERIC = {"bool", "b1", "f2", "f4", "f8", *(f"{k}{size}" for k in "iu" for size in (1, 2, 4, 8))}


@dataclass(frozen=True)
class ArrayForm:
    shape: tuple[int, ...] = ()
    """Of a row."""
    dtype: str = "f4"
    attributes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class TrackData:
    """One episode's part of a track."""

    track: Track
    arrays: dict[str, Array]
    space: str = ""
    """What a hand's or the head's poses are relative to, if that is stated."""

    def poses(self) -> Array:
        """Join the track's arrays into flat xyzw poses, along the last axis."""
        positions, turns = (self.arrays[name] for name in pose_names(self.track))
        return np.concatenate([positions, np.roll(turns, -1, axis=-1)], axis=-1)


def pose_names(track: Track) -> tuple[str, str]:
    if track.type == manifest.ARTICULATION:
        return "positions", "orientations"
    prefix = "aim_" if track.type == manifest.CONTROLLER else ""
    return f"{prefix}position", f"{prefix}orientation"


def pose_arrays(track: Track, flat: Array) -> dict[str, Array]:
    """Split flat xyzw poses into the arrays that a track stores."""
    position, turn = pose_names(track)
    return {position: flat[..., :3], turn: np.roll(flat[..., 3:], 1, axis=-1)}


def forms(track: Track) -> dict[str, ArrayForm]:
    """Describe the arrays of a track.

    None for a track that we cannot hold: another plugin's, text, or a very wide attribute.
    """
    match track.type:
        case manifest.TIME:
            seconds = ArrayForm((), "f8", {"units": "seconds"})
            return dict(zip(CLOCKS, (seconds, ArrayForm((), "i8"), seconds), strict=True))
        case manifest.ARTICULATION:
            return _pose(track, len(track.paths))
        case manifest.RIGID_BODY | manifest.XFORM | manifest.HEADSET:
            return _pose(track)
        case manifest.CAMERA:
            return _pose(track) | dict.fromkeys(LENS[:3], ArrayForm()) | {LENS[3]: ArrayForm((2,))}
        case manifest.CONTROLLER:
            sticks = dict.fromkeys(STICKS, ArrayForm(attributes={"units": "normalized"}))
            aim = {} if track.record_aim_pose is False else _pose(track)
            return sticks | dict.fromkeys(CLICKS, ArrayForm((), "u1")) | aim
        case manifest.ATTRIBUTE:
            form = ArrayForm(track.shape or (), track.dtype or "f4")
            held = form.dtype in _NUMERIC and 0 < math.prod(form.shape) <= MAX_COLUMNS
            return {VALUE: form} if held else {}
    return {}


def _pose(track: Track, *links: int) -> dict[str, ArrayForm]:
    position, turn = pose_names(track)
    space = {"space": "world"} if track.type in manifest.POSED else {}
    return {
        position: ArrayForm((*links, 3), "f4", space | {"units": "meters"}),
        turn: ArrayForm((*links, 4), "f4", space | {"quaternion_order": "wxyz"}),
    }
