"""Folders of takes. Those of the reference rig's recorder are rid of its quirks."""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from demoforge_core.config.base import as_name
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.asset_search import AssetSearch, not_found
from demoforge_data.dataset.foreign import Source
from demoforge_data.dataset.reader import Dataset
from demoforge_data.files.confinement import UnreadableError
from demoforge_data.take.annotations import Annotation
from demoforge_data.take.contents import DEPTH, LIDAR, VECTORS, VIDEO, Take
from demoforge_data.take.vectors import Stored, layout
from demoforge_data.take.vectors.layout import STAMP, TIME
from demoforge_data.video.h264 import Image, read_frames
from demoforge_data.video.remux import remux
from demoforge_data.video.variable_rate import frame_rate
from demoforge_formats.reference_rig.clock import at_sample_times

_DERIVED = (layout.SYNCHRONIZED, layout.FRAME_CAPTURE)
_PLAYS_FAST = re.compile(r"captured at .* is stamped")
_RETIMED = "retimed_30hz"
_STALE_M = 0.01


class TakeFolders(Source):
    """Its warnings are about the takes that have been imported so far."""

    format = "take folders"

    def __init__(self, dataset: Dataset, assets: Sequence[Path] = ()) -> None:
        self.path = dataset.path
        self._dataset = dataset
        self._search = AssetSearch(dataset.path, assets)
        self._seen: set[str] = set()
        self._missing: list[str] = []
        self._warnings: list[str] = []

    def take_names(self) -> list[str]:
        return self._dataset.take_names()

    def read(self, name: str) -> Take:
        stored, shifted = self._dataset.stored(name), self.annotation(name).shifts_s
        try:
            return _normalised(stored, shifted) if stored.from_rig else stored.take()
        except DemoforgeError as error:
            raise UnreadableError(self._dataset.take_file(name, VECTORS), str(error)) from None

    def annotation(self, name: str) -> Annotation:
        return self._dataset.annotation(name)

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        return read_frames(self._dataset.video(name, camera))

    def film(self, name: str, take: Take, folder: Path) -> Take:
        cameras = {}
        for camera, rows in take.cameras.items():
            video = self._dataset.video(name, camera)
            if not video.is_file():
                raise UnreadableError(video, "the file is missing.")
            count = remux(video, folder / video.name, frame_rate(rows), len(rows))
            if not count:
                raise UnreadableError(video, "it has no frames.")
            if count != len(rows):
                self._warnings.append(
                    f"{name}: {video.name} has {count} frames and its table {len(rows)} rows, "
                    "so the longer was cut."
                )
            cameras[camera] = rows.rows(slice(count))
        for file in (DEPTH, LIDAR):
            if (path := self._dataset.take_file(name, file)).is_file():
                shutil.copyfile(path, folder / file)
        present = {path.name for path in self._dataset.take_folder(name).iterdir()}
        if others := sorted(present - {VECTORS, DEPTH, LIDAR, *map(VIDEO.format, cameras)}):
            self._warnings.append(f"{name}: not copied: {', '.join(others)}.")
        return replace(take, cameras=cameras)

    def assets(self, take: Take) -> Iterator[bytes]:
        for name, asset in take.sim.scene.assets.items() if take.sim else ():
            if asset.sha256 not in self._seen:
                content = self._search.find(name, asset)
                self._seen.add(asset.sha256)
                if content is None:
                    self._missing.append(name)
                else:
                    yield content

    def warnings(self) -> list[str]:
        found = [*self._warnings, *([not_found(self._missing)] if self._missing else [])]
        if (self.path / _RETIMED).is_dir():
            found.append(f"{_RETIMED}/ has the same takes at 30 Hz. Name it to import those.")
        return found


def _normalised(recorded: Stored, shifted: Iterable[str]) -> Take:
    even = recorded.even()
    tables = {name: table for name, table in even.tables.items() if name not in _DERIVED}
    take = _with_extras(at_sample_times(replace(even, tables=tables), set(shifted)))
    meta, rates = take.meta, [float(frame_rate(frames)) for frames in take.cameras.values()]
    stale = any(
        np.linalg.norm(take.objects[name].values[0, :2] - position[:2]) > _STALE_M
        for name, position in recorded.placed.items()
        if name in take.objects
    )
    mended = {
        "problems": tuple(text for text in meta.problems if not _PLAYS_FAST.search(text)),
        "camera_fps": round(float(np.mean(rates)), 2) if rates and meta.camera_fps else None,
        "layout_seed": None if stale else meta.layout_seed,
    }
    return replace(take, meta=meta.model_copy(update=mended))


def _with_extras(stored: Stored) -> Take:
    """Groups and columns that no stream holds become channels."""
    tables = dict(stored.tables)
    control = layout.ARM_GROUPS["control"].name
    # Only the EEF controller reports on its IK, so in joint mode those columns are blank.
    if any(np.isnan(values).any() for values in tables.get(control, {}).values()):
        known = {name: v for name, v in tables.pop(control).items() if not np.isnan(v).any()}
        tables[layout.CHANNELS + control] = known
    held = Stored.of(replace(stored, tables=tables).take()).tables
    for name, table in list(tables.items()):
        extra = {
            as_name(column): values
            for column, values in table.items()
            if column not in (TIME, STAMP, *held.get(name, ()))
        }
        if extra:
            tables[layout.CHANNELS + as_name(name)] = {TIME: table[TIME]} | extra
    return replace(stored, tables=tables).take()
