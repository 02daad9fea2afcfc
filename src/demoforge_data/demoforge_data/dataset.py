"""A dataset on disk, for reading. `owner.DatasetOwner` writes one."""

import fcntl
import os
from dataclasses import replace
from pathlib import Path

from demoforge_core.documents import take_index
from demoforge_core.errors import DemoforgeError
from demoforge_data.annotations import Annotation
from demoforge_data.assets import AssetStore
from demoforge_data.meta import TakeMeta, parse_versioned
from demoforge_data.metadata import IN_PROGRESS, METADATA, Metadata, TakeSummary
from demoforge_data.take import VECTORS, Take
from demoforge_data.vectors import read_meta, read_vectors


class Dataset:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.assets = AssetStore(path / "assets")

    @classmethod
    def holding(cls, take_folder: Path) -> "Dataset":
        return cls(take_folder.resolve().parent.parent)

    def metadata(self) -> Metadata:
        """A dataset that claims to be in progress, and has no owner, reads as interrupted."""
        owned = self._is_owned()
        file = self.path / METADATA
        try:
            metadata = parse_versioned(Metadata, file.read_bytes(), str(file))
        except OSError as error:
            raise DemoforgeError(f"{file}: {error.strerror}.") from None
        if metadata.status in IN_PROGRESS and not (owned or self._is_owned()):
            return metadata.model_copy(update={"status": "interrupted"})
        return metadata

    def take_names(self) -> list[str]:
        """Those on the disk, in the order of their numbers."""
        folders = (path for path in (self.path / "takes").glob("[!.]*") if path.is_dir())
        return sorted((path.name for path in folders), key=lambda name: (take_index(name), name))

    def take_folder(self, name: str) -> Path:
        return self.path / "takes" / _plain(name)

    def annotation_file(self, name: str) -> Path:
        return self.path / "annotations" / f"{_plain(name)}.json"

    def meta(self, name: str) -> TakeMeta:
        """With its annotation applied, as by `read`."""
        return self._annotated(name, read_meta(self.take_folder(name) / VECTORS))

    def read(self, name: str) -> Take:
        take = read_vectors(self.take_folder(name) / VECTORS)
        return replace(take, meta=self._annotated(name, take.meta))

    def summary(self, name: str) -> TakeSummary:
        try:
            return TakeSummary.of(name, self.meta(name))
        except DemoforgeError:
            return TakeSummary(name=name, problems=("unreadable",))

    def _annotated(self, name: str, meta: TakeMeta) -> TakeMeta:
        return Annotation.read(self.annotation_file(name)).apply(meta)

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
