"""The teleop channels of an episode from Isaac Sim's recorder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from demoforge_core.errors import lookup
from demoforge_core.poses import Array
from demoforge_core.samples import NS
from demoforge_core.tracked import HEAD, SIDES, Controls, TrackedPose
from demoforge_data.confinement import open_array, open_hdf5
from demoforge_record.input_replay.playback import Heard

_AXES = ("trigger", "squeeze", "thumbstick_x", "thumbstick_y")
_BUTTONS = ("primary_click", "secondary_click", "thumbstick_click")


def read(path: Path, number: int) -> list[Heard]:
    """By the wall clock, which is how fast the hands really moved."""
    with open_hdf5(path) as file:
        episode = file["episodes"][lookup("episode", str(number), _numbered(file["episodes"]))]
        stamps = [round(seconds * NS) for seconds in _array(episode["meta/time"], "wall_time")]
        teleop = episode.get("teleop", {})
        parts = (part for part in (*SIDES, HEAD) if part in teleop)
        return [heard for part in parts for heard in _samples(part, teleop[part], stamps)]


def _numbered(episodes: Any) -> dict[str, str]:
    return {str(number): name for number, name in enumerate(sorted(episodes))}


def _samples(part: str, group: Any, stamps: list[int]) -> Iterator[Heard]:
    prefix = "" if part == HEAD else "aim_"
    if f"{prefix}position" in group:
        positions, turns = (_array(group, prefix + name) for name in ("position", "orientation"))
        for stamp_ns, flat in zip(
            stamps, np.hstack([positions, turns[:, [1, 2, 3, 0]]]), strict=True
        ):
            yield part, TrackedPose(stamp_ns, flat)
    if part != HEAD:
        columns: list[Any] = [_array(group, name).tolist() for name in _AXES]
        columns += [(_array(group, name) > 0).tolist() for name in _BUTTONS]
        yield from ((part, Controls(*row)) for row in zip(stamps, *columns, strict=True))


def _array(group: Any, name: str) -> Array:
    open_array(group, name)
    return np.asarray(group[name], float)
