"""The teleop channels of an episode from Isaac Sim's recorder."""

from collections.abc import Iterator
from pathlib import Path

import h5py

from demoforge_core.streams.samples import NS
from demoforge_core.streams.tracked_input import AXES, Controls, TrackedPose
from demoforge_formats.isaac_episodes import teleop
from demoforge_formats.isaac_episodes.layout import TrackData
from demoforge_formats.isaac_episodes.reader import EpisodeFile
from demoforge_record.playback.schedule import Heard


def read(path: Path, number: int) -> list[Heard] | None:
    """Read an episode's input by the wall clock, which is how fast the hands really moved."""
    if not h5py.is_hdf5(path):
        return None
    file = EpisodeFile.open(path)
    episode = file.read(file.name_of(number), teleop.TELEOP)
    stamps = [round(seconds * NS) for seconds in episode.clocks["wall_time"]]
    return [heard for data in episode.tracks for heard in _samples(data, stamps)]


def _samples(data: TrackData, stamps: list[int]) -> Iterator[Heard]:
    part = teleop.part_of(data.track)
    if (poses := teleop.tracked_poses(data)) is not None:
        for stamp_ns, flat in zip(stamps, poses, strict=True):
            yield part, TrackedPose(stamp_ns, flat, teleop.frame_of(data))
    if (values := teleop.controls(data)) is not None:
        axes, buttons = values[:, : len(AXES)].tolist(), (values[:, len(AXES) :] > 0).tolist()
        for stamp_ns, moved, pressed in zip(stamps, axes, buttons, strict=True):
            yield part, Controls(stamp_ns, *moved, *pressed)
