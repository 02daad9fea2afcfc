"""Imports folders of takes: the reference rig's, or a dataset of ours."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.asset_search import AssetSearch, not_found
from demoforge_data.dataset.foreign import TakeSource, read_normalised
from demoforge_data.dataset.metadata import Metadata
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.confinement import UnreadableError
from demoforge_data.files.litter import entries
from demoforge_data.take.annotations import Annotation
from demoforge_data.take.contents import DEPTH, LIDAR, VECTORS, VIDEO, Take
from demoforge_data.video.h264 import Image, read_frames
from demoforge_data.video.remux import remux
from demoforge_data.video.variable_rate import frame_rate

_RETIMED = "retimed_30hz"


class TakeFolders(TakeSource):
    """Reads take folders for `import`. Its warnings are about those imported so far."""

    format = "take folders"

    def __init__(self, dataset: DatasetReader, assets: Sequence[Path] = ()) -> None:
        self.path = dataset.path
        self._dataset = dataset
        self._search = AssetSearch(dataset.path, assets)
        self._seen: set[str] = set()
        self._missing: list[str] = []
        self._warnings: list[str] = []

    def take_names(self) -> list[str]:
        return self._dataset.take_names()

    def read(self, name: str) -> Take:
        return read_normalised(self._dataset, name)

    def annotation(self, name: str) -> Annotation:
        return self._dataset.annotation(name)

    def provenance(self) -> dict[str, str]:
        """Keep what an imported dataset says of its own source."""
        metadata = self._imported_metadata()
        stated = metadata.provenance if metadata else {}
        return {key: str(value) for key, value in stated.items() if key != "demoforge_version"}

    def task(self) -> str:
        metadata = self._imported_metadata()
        return metadata.task if metadata else ""

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        return read_frames(self._dataset.video(name, camera))

    def write_videos(self, name: str, take: Take, folder: Path) -> Take:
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
        present = {path.name for path in entries(self._dataset.take_folder(name))}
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

    def _imported_metadata(self) -> Metadata | None:
        # Takes can be imported from a dataset whose metadata is damaged.
        with suppress(DemoforgeError):
            metadata = self._dataset.metadata() if self._dataset.has_metadata() else None
            return metadata if metadata and metadata.kind == "imported" else None
        return None
