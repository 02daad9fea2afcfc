"""A dataset on disk, for reading. `owner.DatasetOwner` writes one."""

import fcntl
import os
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import take_index
from demoforge_data.dataset.assets import AssetStore
from demoforge_data.dataset.metadata import IN_PROGRESS, METADATA, Metadata, TakeSummary
from demoforge_data.files.confinement import UnreadableError, confined
from demoforge_data.files.litter import is_litter
from demoforge_data.take.annotations import Annotation
from demoforge_data.take.contents import VECTORS, VIDEO, Take, robot_in
from demoforge_data.take.meta import TakeMeta, parse_versioned
from demoforge_data.take.vectors import StoredTake, layout, read_meta, read_stored

TAKES = "takes"


class DatasetReader:
    """Reads a dataset, a bare folder of takes, or a single take's folder."""

    def __init__(self, path: Path) -> None:
        self._only = ""
        if (path / VECTORS).exists():
            path, self._only = path.resolve().parent, path.resolve().name
        loose = not (path / METADATA).exists() and any(path.glob(f"*/{VECTORS}"))
        if loose and path.resolve().name == TAKES:
            path, loose = path.resolve().parent, False
        self.path = path
        self.assets = AssetStore(path)
        self._takes = "" if loose else TAKES

    def whole(self) -> "DatasetReader":
        """Give the dataset of all the takes, if this is only one of them."""
        return DatasetReader(self.path) if self._only else self

    def has_metadata(self) -> bool:
        return os.path.lexists(self.path / METADATA)

    def metadata(self) -> Metadata:
        """Read `metadata.json`. A dataset in progress that has no owner is interrupted."""
        if not self.has_metadata() and self.take_names():
            return self._bare_metadata()
        owned = self._is_owned()
        file = confined(self.path, METADATA)
        try:
            metadata = parse_versioned(Metadata, file.read_bytes(), str(file))
        except OSError as error:
            raise DemoforgeError(f"{file}: {error.strerror}.") from None
        if self._only:
            takes = tuple(take for take in metadata.takes if take.name == self._only)
            metadata = metadata.model_copy(update={"takes": takes})
        if metadata.status in IN_PROGRESS and not (owned or self._is_owned()):
            return metadata.model_copy(update={"status": "interrupted"})
        return metadata

    def take_names(self) -> list[str]:
        """List the takes on the disk, in the order of their numbers."""
        names = [entry.name for entry in self._entries() if entry.is_dir()]
        if not self._takes:
            names = [n for n in names if take_index(n) or (self.path / n / VECTORS).exists()]
        return sorted(names, key=lambda name: (take_index(name), name))

    def strays(self) -> list[str]:
        """List the files that lie among the takes without being one."""
        return sorted(e.name for e in self._entries() if self._takes and not e.is_dir())

    def take_folder(self, name: str) -> Path:
        return confined(self.path, self._takes, _plain(name))

    def take_file(self, name: str, file: str) -> Path:
        return confined(self.path, self._takes, _plain(name), file)

    def video(self, name: str, camera: str) -> Path:
        """Give a video's path. A frame's place in it is the camera stream's `index`."""
        return self.take_file(name, VIDEO.format(camera))

    def annotation_file(self, name: str) -> Path:
        return confined(self.path, "annotations", f"{_plain(name)}.json")

    def annotation(self, name: str) -> Annotation:
        return Annotation.read(self.annotation_file(name))

    def stored(self, name: str) -> StoredTake:
        """Read a take as it was recorded, without its annotation."""
        return read_stored(self.take_file(name, VECTORS))

    def recorded_meta(self, name: str) -> TakeMeta:
        return read_meta(self.take_file(name, VECTORS))

    def meta(self, name: str) -> TakeMeta:
        """Read only a take's meta, with its annotation applied."""
        return self.annotation(name).describe(self.recorded_meta(name), lambda: self.stored(name))

    def read(self, name: str, lean: bool = False) -> Take:
        """Read a take, with its annotation applied.

        Args:
            lean: Whether it may lack `sim`, and the leader's and the controller's streams.
        """
        annotation, skipped = self.annotation(name), [*layout.DERIVED]
        # Those streams are what a trimmed take's success is judged by.
        if lean and not annotation.retimes():
            skipped += layout.INNER
        stored = read_stored(self.take_file(name, VECTORS), tuple(skipped))
        try:
            take = annotation.apply(stored).take()
        except DemoforgeError as error:
            raise UnreadableError(self.take_file(name, VECTORS), str(error)) from None
        return take if take.sim else replace(take, robot=robot_in(stored.scene))

    def summary(self, name: str) -> TakeSummary:
        verdict = None
        with suppress(DemoforgeError):
            verdict = self.annotation(name).verdict
            return TakeSummary.of(name, self.meta(name))
        return TakeSummary(name=name, verdict=verdict or "keep", problems=("unreadable",))

    def _entries(self) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(confined(self.path, self._takes)) as entries:
                shown = (e for e in entries if e.name[0] != "." and not is_litter(e.name))
                return [entry for entry in shown if self._only in ("", entry.name)]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise DemoforgeError(f"{self.path / self._takes}: {error.strerror}.") from None

    def _bare_metadata(self) -> Metadata:
        return Metadata(
            name=self.path.resolve().name,
            created=datetime.fromtimestamp(int(self.path.stat().st_mtime)).astimezone(),
            kind="take folders",
            status="complete",
            task="",
            takes=tuple(map(self.summary, self.take_names())),
        )

    def _is_owned(self) -> bool:
        try:
            descriptor = os.open(self.path, os.O_RDONLY)
        except OSError:
            return False
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        finally:
            os.close(descriptor)
        return False


def _plain(name: str) -> str:
    if not name or name.startswith(".") or "/" in name or "\0" in name:
        raise DemoforgeError(f"{name!r} cannot name a take.")
    return name
