"""Gives a file's demonstrations their simulated scenes, where those can be built."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.files.confinement import open_array
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import Image
from demoforge_formats.base import ReadOptions
from demoforge_formats.robosuite.asset_folders import AssetFolders

if TYPE_CHECKING:
    from demoforge_formats.robosuite.scene_reader import SceneReader

_MODEL, _STATES = "model_file", "states"
_MAX_VALUES = 2**28


def with_scenes(source: TakeSource, options: ReadOptions) -> TakeSource:
    """Wrap the source of an HDF5 file that stores scenes. Any other is returned as it is."""
    with h5py.File(source.path, "r") as file:
        found = any(_has_scene(file["data"].get(name)) for name in source.take_names())
    return SimulatedDemos(source, AssetFolders(options.assets)) if found else source


class SimulatedDemos(TakeSource):
    """A demonstration whose scene cannot be built stays as `plain` reads it, with a warning."""

    def __init__(self, plain: TakeSource, folders: AssetFolders) -> None:
        self.format, self.path = plain.format, plain.path
        self._plain, self._folders = plain, folders
        self._files: dict[str, bytes] = {}
        """By hash, those of the scenes read so far that `assets` has not yet given."""
        self._given: set[str] = set()
        self._problems: dict[str, str] = {}
        """Why each demonstration that was read without its scene has none."""

    def take_names(self) -> list[str]:
        return self._plain.take_names()

    def read(self, name: str) -> Take:
        take = self._plain.read(name)
        try:
            take, files = self._scenes.read(take, *self._stored(name))
        except DemoforgeError as error:
            self._problems[name] = str(error)
            return take
        assert take.sim
        for file, asset in take.sim.scene.assets.items():
            if asset.sha256 not in self._given:
                self._files[asset.sha256] = files[file]
        return take

    def assets(self, take: Take) -> Iterable[bytes]:
        for asset in take.sim.scene.assets.values() if take.sim else ():
            if asset.sha256 in self._files:
                yield self._files[asset.sha256]
                self._given.add(asset.sha256)
                del self._files[asset.sha256]

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        return self._plain.frames(name, camera)

    def write_videos(self, name: str, take: Take, folder: Path) -> Take:
        return self._plain.write_videos(name, take, folder)

    def provenance(self) -> dict[str, str]:
        return self._plain.provenance()

    def issues(self) -> list[str]:
        return self._plain.issues()

    def warnings(self) -> list[str]:
        by_problem: dict[str, list[str]] = {}
        for name, problem in self._problems.items():
            by_problem.setdefault(problem, []).append(name)
        return self._plain.warnings() + [
            f"{names[0]}{f' and {len(names) - 1} more' if names[1:] else ''} cannot be replayed "
            f"or rendered, and only the recorded arrays are read: {problem}"
            for problem, names in by_problem.items()
        ]

    def details(self) -> dict[str, object]:
        return self._plain.details()

    @cached_property
    def _scenes(self) -> "SceneReader":
        # MuJoCo is slow to load, and other files have no use for it.
        from demoforge_formats.robosuite.scene_reader import SceneReader

        return SceneReader(self._folders)

    def _stored(self, name: str) -> tuple[str, Array]:
        with h5py.File(self.path, "r") as file:
            if not _has_scene(demo := file["data"][name]):
                raise DemoforgeError(f"it has no {_MODEL} or no {_STATES}.")
            text, states = demo.attrs[_MODEL], h5py.Dataset(open_array(demo, _STATES))
            text = text.decode(errors="replace") if isinstance(text, bytes) else str(text)
            if states.ndim != 2 or states.dtype.kind != "f" or states.size > _MAX_VALUES:
                raise DemoforgeError(f"its {_STATES} are not a table of numbers within the limit.")
            rows = np.asarray(states[()], float)
        if text.endswith(".xml"):
            text = self._beside(text)
        return text, rows

    def _beside(self, file: str) -> str:
        """Read a scene that robosuite 1.0 stored in a folder beside the demonstrations."""
        recorded = self.path.resolve().parent / "models" / file
        if not (path := self._folders.find(str(recorded))):
            raise DemoforgeError(
                f"its scene is the file models/{file}. Name that folder with --assets too."
            )
        try:
            return path.read_text("utf-8", errors="replace")
        except OSError as error:
            raise DemoforgeError(f"{path}: {error.strerror}.") from None


def _has_scene(demo: Any) -> bool:
    is_group = isinstance(demo, h5py.Group)
    return is_group and _MODEL in demo.attrs and isinstance(demo.get(_STATES), h5py.Dataset)
