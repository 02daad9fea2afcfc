"""An episode's hands and head, and the channels that hold the tracked input in a take."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import Channel
from demoforge_core.streams.tracked_input import AXES, BUTTONS, FRAMES, HEAD, SIDES, TRACKING, Side
from demoforge_data.take.vectors.layout import POSE
from demoforge_formats.isaac_episodes.layout import (
    CLICKS,
    STICKS,
    TrackData,
    forms,
    pose_arrays,
    pose_names,
)
from demoforge_formats.isaac_episodes.manifest import CONTROLLER, HEADSET, Track

TELEOP = (CONTROLLER, HEADSET)
_JOY = "joy"
_INPUT = "input_{}_{}"
INPUT_CHANNELS = {_INPUT.format(p, kind) for p in (*SIDES, HEAD) for kind in (*FRAMES, _JOY)}

# The format has no menu button.
_CONTROLS = dict(zip((*STICKS, *CLICKS), (*AXES, *BUTTONS), strict=False))
_LOST_S = 0.5


def part_of(track: Track) -> str:
    """Name the side, or the head, that a track follows."""
    return track.side or HEAD


def frame_of(data: TrackData) -> str:
    """Name the poses' frame. Isaac Sim states none, and stores the headset's own."""
    return data.space if data.space in FRAMES else TRACKING


def tracked_poses(data: TrackData) -> Array | None:
    """Read a track's flat poses. While it is not tracked, a row is zero."""
    return data.poses() if pose_names(data.track)[0] in data.arrays else None


def controls(data: TrackData) -> Array | None:
    """Read a controller's axes and then its buttons, in the order of `Controls`."""
    if data.track.type != CONTROLLER:
        return None
    return np.stack([data.arrays[name] for name in _CONTROLS], axis=1)


def input_channels(data: TrackData, t: Array) -> dict[str, Channel]:
    found, part = {}, part_of(data.track)
    if (poses := tracked_poses(data)) is not None and (seen := poses[:, 3:].any(axis=1)).any():
        found[_INPUT.format(part, frame_of(data))] = Channel(t[seen], poses[seen], POSE)
    if (values := controls(data)) is not None:
        found[_INPUT.format(part, _JOY)] = Channel(t, values, tuple(_CONTROLS.values()))
    return found


def input_tracks(channels: Mapping[str, Channel], t: Array) -> list[TrackData]:
    """Turn a take's input channels into tracks, with the latest sample in each row."""
    found = []
    for part in (*SIDES, HEAD):
        held = {k: c for k in (*FRAMES, _JOY) if (c := channels.get(_INPUT.format(part, k)))}
        if not held:
            continue
        track, joy = _track(part), held.pop(_JOY, None)
        arrays, space = absent(track, len(t)).arrays, ""
        if len(held) > 1:
            frames = " and ".join(held)
            raise DemoforgeError(f"its {part} input is in two frames, {frames}. Leave it out.")
        for frame, poses in held.items():
            rows = poses.latest(t)
            age_s = t - poses.t[rows]
            seen = (age_s > -1e-6) & (age_s < _LOST_S)
            arrays |= pose_arrays(track, np.where(seen[:, None], poses.values[rows], 0))
            space = frame
        if joy:
            columns = dict(zip(joy.names, joy.values[joy.latest(t)].T, strict=True))
            arrays |= {key: columns[name] for key, name in _CONTROLS.items() if name in columns}
        found.append(TrackData(track, arrays, space))
    return found


def absent(track: Track, rows: int) -> TrackData:
    """Make a track of zeros, as Isaac Sim records for a device that is not there."""
    return TrackData(track, {key: np.zeros((rows, *f.shape)) for key, f in forms(track).items()})


def _track(part: str) -> Track:
    group = f"teleop/{part}"
    if part == HEAD:
        return Track(type=HEADSET, group=group)
    return Track(type=CONTROLLER, group=group, side=cast(Side, part), record_aim_pose=True)
