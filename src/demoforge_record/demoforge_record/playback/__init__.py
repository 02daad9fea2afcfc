"""Recordings of the tracked input, and playing one."""

from pathlib import Path

import h5py

from demoforge_core.errors import DemoforgeError
from demoforge_formats.isaac_episodes import recorded_input as isaac_episode
from demoforge_formats.isaac_teleop import recorded_input as isaac_mcap
from demoforge_record.playback import own_bag
from demoforge_record.playback.schedule import InputRecording, Playback

__all__ = ["InputRecording", "Playback", "read_recording"]


def read_recording(path: Path, episode: int = 0) -> InputRecording:
    """A bag of ours, an Isaac Teleop MCAP, or one episode of Isaac Sim's recorder."""
    if h5py.is_hdf5(path):
        recording = InputRecording.of(isaac_episode.read(path, episode))
    else:
        recording = InputRecording.of(
            (isaac_mcap if isaac_mcap.is_one(path) else own_bag).read(path)
        )
    if not recording.samples:
        raise DemoforgeError(f"{path}: holds no tracked input.")
    return recording
