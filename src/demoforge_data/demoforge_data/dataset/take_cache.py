"""Remembers what was worked out from each take, in the user's cache and never in the dataset."""

import hashlib
import os
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

import demoforge_core
import demoforge_data
from demoforge_core.config.user_settings import cache_folder
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.durable import write_whole

T = TypeVar("T")

_MAX_FILES = 64


class TakeCache(Generic[T]):
    """One kind of result for each take. A cache that cannot be read or written only costs time."""

    def __init__(self, dataset: DatasetReader, kind: str) -> None:
        key = _digest(kind, str(dataset.path.resolve()), _code_fingerprint())
        self._file = cache_folder() / "takes" / f"{key}.pickle"
        self._entries: dict[str, tuple[str, T]] = {}
        self._is_saved = True
        # A damaged pickle may raise anything.
        with suppress(Exception):
            self._entries = dict(pickle.loads(self._file.read_bytes()))

    def get(self, name: str, files: str) -> T | None:
        """Give a take's result, if its files had this fingerprint then."""
        entry = self._entries.get(name)
        return entry[1] if entry and entry[0] == files else None

    def put(self, name: str, files: str, result: T) -> None:
        """Note a result. Take the fingerprint before reading, so that no change is missed."""
        if self.get(name, files) is not result:
            self._entries[name], self._is_saved = (files, result), False

    def save(self) -> None:
        """Write what is new, and drop the oldest files of other datasets."""
        if self._is_saved:
            return
        self._is_saved = True
        with suppress(DemoforgeError, OSError):
            write_whole(self._file, pickle.dumps(self._entries))
            files = sorted(
                self._file.parent.glob("*.pickle"), key=lambda file: file.stat().st_mtime
            )
            for old in files[:-_MAX_FILES]:
                old.unlink()


def fingerprint(dataset: DatasetReader, name: str) -> str:
    """Sum up the sizes and times of a take's files and its annotation, without reading them."""
    try:
        folder, annotation = dataset.take_folder(name), dataset.annotation_file(name)
    except DemoforgeError as error:
        return str(error)
    return _digest(folder_fingerprint(folder), _stamp(annotation))


def folder_fingerprint(folder: Path) -> str:
    """Sum up the names, sizes and times of what lies directly in a folder."""
    try:
        return _digest(sorted((path.name, _stamp(path)) for path in folder.iterdir()))
    except OSError as error:
        return str(error.strerror)


@cache
def _code_fingerprint() -> str:
    """Tell one demoforge from another, whose results may differ."""
    folders = (Path(package.__path__[0]) for package in (demoforge_core, demoforge_data))
    return _digest([_stamp(file) for folder in folders for file in sorted(folder.rglob("*.py"))])


def _stamp(path: Path) -> object:
    try:
        found = os.stat(path)  # noqa: PTH116 (this runs for every file of a dataset)
    except OSError as error:
        return error.errno
    # The change time moves even if a copying tool restores the other.
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
