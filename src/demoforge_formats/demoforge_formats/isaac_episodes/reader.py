"""Reads a file of episodes, checking every array against the manifest before loading any."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.files.confinement import UnreadableError, open_array, open_hdf5
from demoforge_formats.imports.steps import MAX_STEPS
from demoforge_formats.isaac_episodes.layout import ArrayForm, TrackData, forms, pose_names
from demoforge_formats.isaac_episodes.manifest import EPISODES, TIME, Track, read_manifest

_MAX_VALUES = 2**27
_MAX_SECONDS = 1e11
_DAMAGED = (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError)


@dataclass(frozen=True)
class RecordedEpisode:
    """One episode."""

    attributes: dict[str, Any]
    clocks: dict[str, Array]
    tracks: list[TrackData]
    """The others."""

    @property
    def t(self) -> Array:
        """Simulated seconds since its first frame."""
        return np.asarray(self.clocks["sim_time"] - self.clocks["sim_time"][0])


class EpisodeFile:
    def __init__(self, path: Path, file: Any) -> None:
        """Read the manifest of a file from `open_hdf5`, which may be closed afterwards."""
        self.path = path
        self.manifest = read_manifest(file)
        if not isinstance(file.get(EPISODES), h5py.Group):
            raise DemoforgeError(f"it has no {EPISODES} group.")
        self.attributes = dict(file.attrs)
        self.names: list[str] = sorted(file[EPISODES], key=lambda name: (len(name), name))

    @classmethod
    def open(cls, path: Path) -> Self:
        with open_hdf5(path) as file:
            return cls(path, file)

    def name_of(self, number: int) -> str:
        if not 0 <= number < len(self.names):
            valid = f"Give 0 to {len(self.names) - 1}." if self.names else "It has none."
            raise DemoforgeError(f"{self.path}: no episode {number}. {valid}")
        return self.names[number]

    def read(self, name: str, types: Collection[str] | None = None) -> RecordedEpisode:
        """Read an episode's tracks of those types, or all, cut to the shortest after a crash."""
        with self._episode(name) as episode:
            opened = self._arrays(episode, types)
            arrays = [array for _, each in opened for array in each.values()]
            if not (rows := min(map(len, arrays))):
                raise DemoforgeError("it has no frames.")
            if sum(array.size for array in arrays) > _MAX_VALUES:
                raise DemoforgeError(f"it has more than the limit of {_MAX_VALUES} numbers.")
            tracks = [_load(track, each, rows) for track, each in opened]
            clocks = next(each.arrays for each in tracks if each.track.type == TIME)
            for clock in ("sim_time", "wall_time"):
                if len(bad := np.flatnonzero(~(abs(clocks[clock]) < _MAX_SECONDS))):
                    raise DemoforgeError(f"its {clock} is {clocks[clock][bad[0]]} in row {bad[0]}.")
            others = [each for each in tracks if each.track.type != TIME]
            return RecordedEpisode(dict(episode.attrs), clocks, others)

    def rows(self, name: str) -> tuple[int | None, dict[str, int]]:
        """Count the frames that the episode declares, and those that each array has."""
        with self._episode(name) as episode:
            declared = episode.attrs.get("num_frames")
            return None if declared is None else int(declared), {
                f"{track.group}/{key}": len(array)
                for track, arrays in self._arrays(episode, None)
                for key, array in arrays.items()
            }

    def _arrays(
        self, episode: Any, types: Collection[str] | None
    ) -> list[tuple[Track, dict[str, Any]]]:
        return [
            (track, {key: _open(episode, f"{track.group}/{key}", f) for key, f in held.items()})
            for track in self.manifest.tracks
            if (types is None or track.type in (TIME, *types)) and (held := forms(track))
        ]

    @contextmanager
    def _episode(self, name: str) -> Iterator[Any]:
        try:
            # Not `open_hdf5` again, which looks at every link of every episode.
            with h5py.File(self.path, "r") as file:
                yield file[EPISODES][name]
        except DemoforgeError as error:
            raise UnreadableError(self.path, f"{name}: {error}") from None
        except (*_DAMAGED, ArithmeticError) as error:
            raise UnreadableError(self.path, f"{name}: damaged ({error}).") from None


def _open(episode: Any, path: str, form: ArrayForm) -> Any:
    if path not in episode:
        raise DemoforgeError(f"it lacks {path}, which the manifest lists.")
    array = h5py.Dataset(open_array(episode, path))
    if not array.shape or array.shape[1:] != form.shape or array.dtype.kind not in "biuf":
        wanted = ", ".join(map(str, ("N", *form.shape)))
        raise DemoforgeError(f"{path} is {array.dtype} {array.shape}, not numbers ({wanted}).")
    if len(array) > MAX_STEPS:
        raise DemoforgeError(f"{path} has {len(array)} rows, and the limit is {MAX_STEPS}.")
    return array


def _load(track: Track, arrays: dict[str, Any], rows: int) -> TrackData:
    position = arrays.get(pose_names(track)[0])
    space = "" if position is None else str(position.attrs.get("space", ""))
    return TrackData(track, {key: np.asarray(a[:rows], float) for key, a in arrays.items()}, space)
