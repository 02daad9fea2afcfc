"""One file of a bag, unpacked or mended in a temporary folder where it has to be."""

import sqlite3
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import zstandard

from demoforge_data.files.durable import remove
from demoforge_record.bags.listing import PACKED, storage_suffix
from demoforge_record.bags.storage import STORAGES
from demoforge_record.bags.storage.base import EVERYWHERE, BagError, BagRecord, Loss


class ScratchFolder:
    """Room for the copy of one file at a time, so a split bag never needs room for all."""

    def __init__(self) -> None:
        self.holds: tuple[Path, Path] | None = None
        """A bag's file, and what to read in its place."""
        self._folder: Path | None = None

    def emptied(self) -> Path:
        if self._folder is None:
            self._folder = Path(tempfile.mkdtemp(prefix="demoforge-bag-"))
            weakref.finalize(self, remove, self._folder)
        self.holds = None
        for entry in self._folder.iterdir():
            entry.unlink()
        return self._folder


class BagFile:
    def __init__(self, path: Path, scratch: ScratchFolder) -> None:
        self.path = path
        self.storage = STORAGES[storage_suffix(path.name)]()
        self._scratch = scratch

    def records(self, places: range = EVERYWHERE) -> Iterator[BagRecord | Loss]:
        try:
            if not self.path.is_file():
                yield Loss("the file is missing")
                return
            self.path.open("rb").close()
            yield from self.storage.records(self._readable(), places)
        except OSError as error:
            yield Loss(f"it cannot be read: {error.strerror}")
        except sqlite3.Error as error:
            yield Loss(str(error))

    def _readable(self) -> Path:
        scratch = self._scratch
        if not (scratch.holds and scratch.holds[0] == self.path):
            try:
                folder, path = scratch.emptied(), self.path
                if path.name.endswith(PACKED):
                    _unpack(self.path, path := folder / "unpacked")
                scratch.holds = self.path, self.storage.prepare(path, folder / "mended")
            except OSError as error:
                raise BagError(
                    f"{self.path}: cannot be copied to a temporary folder ({error.strerror}). "
                    "Set TMPDIR to a folder with room for it."
                ) from None
        return scratch.holds[1]


def _unpack(packed: Path, plain: Path) -> None:
    """Decompress a file up to any fault. Its own reader then finds that it ends early."""
    with packed.open("rb") as source, plain.open("wb") as sink, suppress(zstandard.ZstdError):
        zstandard.ZstdDecompressor().copy_stream(source, sink)
