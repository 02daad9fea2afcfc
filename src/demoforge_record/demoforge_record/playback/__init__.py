"""Recordings of the tracked input, and playing one.

A reader of another tool's recordings is an entry point in the group `demoforge.input_readers`: a
function of a path and an episode's number, which returns None for a file that is not its own.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_core.plugins import installed_plugins
from demoforge_record.playback import own_bag
from demoforge_record.playback.schedule import Heard, InputPlayback, InputRecording

__all__ = ["InputPlayback", "InputRecording", "read_recording"]


def read_recording(path: Path, episode: int = 0) -> InputRecording:
    """Read the tracked input in a bag of ours, or in a file that an installed reader knows."""
    samples = _read_foreign(path, episode)
    if samples is None:
        recording = replace(InputRecording.of(own_bag.read(path)), from_own_bag=True)
    else:
        recording = InputRecording.of(samples)
    if not recording.samples:
        raise DemoforgeError(f"{path}: holds no tracked input.")
    return recording


def _read_foreign(path: Path, episode: int) -> Iterable[Heard] | None:
    for plugin in installed_plugins("input_reader").values():
        samples: Iterable[Heard] | None = plugin.load()(path, episode)
        if samples is not None:
            return samples
    return None
