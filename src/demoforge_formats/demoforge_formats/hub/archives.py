"""Unpacks a stranger's archive. Only folders and plain files come of it, all in one place."""

import bz2
import gzip
import io
import lzma
import os
import posixpath
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

import zstandard

from demoforge_core.errors import DemoforgeError

_MAX_ENTRIES = 2_000_000
_MAX_DEPTH = 64
_MAX_LINK_BYTES = 4096
_RESERVE_BYTES = 200 * 10**6
_CHUNK_BYTES = 2**20
_SUFFIXES = (".zip", ".tar", ".tgz", ".tbz2", ".txz", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst")
_ZIP = b"PK\x03\x04"
_COMPRESSIONS: dict[bytes, Callable[[Path, str], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstandard.open,
}
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstandard.ZstdError)


class _RefusedError(Exception):
    pass


def is_archive(path: Path) -> bool:
    """Tell an archive by its suffix, or by its first bytes if it has none."""
    if not path.is_file():
        return False
    signed = not path.suffix and _head(path).startswith((_ZIP, *_COMPRESSIONS))
    return signed or path.name.lower().endswith(_SUFFIXES)


def unpack(archive: Path, folder: Path) -> None:
    """Unpack an archive into an empty folder. Owners, modes and times are not kept."""
    tree = _Tree(folder)
    try:
        (_unzip if _head(archive).startswith(b"PK") else _untar)(archive, tree)
        tree.finish()
    except _RefusedError as error:
        raise DemoforgeError(f"{archive} is not unpacked: {error}") from None
    # zipfile raises RuntimeError for a password, and for a compression that it lacks.
    except (*_DAMAGE, OSError, EOFError, RuntimeError, ValueError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise DemoforgeError(f"{archive} is not unpacked: {error.strerror}.") from None
        raise DemoforgeError(
            f"{archive} is damaged, cut off or not an archive ({error}). Check its address."
        ) from None


class _Tree:
    """The folder that an archive is unpacked into.

    No symlink is ever made in it, so no later name can lead out through one.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._entries = 0
        self._links: list[tuple[str, str]] = []

    def add_folder(self, name: str) -> None:
        self._place(name).mkdir(exist_ok=True)

    def add_file(self, name: str, size: int, content: IO[bytes]) -> None:
        self.claim(size)
        with self._place(name).open("wb") as file:
            shutil.copyfileobj(content, file, _CHUNK_BYTES)

    def add_link(self, name: str, target: str, symbolic: bool) -> None:
        self._place(name)
        start = posixpath.dirname(name) if symbolic else ""
        self._links.append((name, posixpath.normpath(posixpath.join(start, target))))

    def claim(self, size: int) -> None:
        if size > shutil.disk_usage(self._root).free - _RESERVE_BYTES:
            raise _RefusedError(f"the disk has no room for {size:,} more bytes. Make room.")

    def finish(self) -> None:
        """Turn each link into a second name of the file that it leads to."""
        for name, target in self._links:
            if not (_stays_inside(target) and (self._root / target).is_file()):
                raise _RefusedError(f"{name!r} is a link to {target!r}, which is no file in it.")
            os.link(self._root / target, self._root / name)

    def _place(self, name: str) -> Path:
        self._entries += 1
        if self._entries > _MAX_ENTRIES or name.count("/") > _MAX_DEPTH:
            raise _RefusedError(f"it has over {_MAX_ENTRIES:,} entries or {_MAX_DEPTH} levels.")
        if not _stays_inside(name):
            raise _RefusedError(f"{name!r} leads outside its folder.")
        (path := self._root / name).parent.mkdir(parents=True, exist_ok=True)
        return path


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def _unzip(archive: Path, tree: _Tree) -> None:
    with zipfile.ZipFile(archive) as zipped:
        tree.claim(sum(entry.file_size for entry in zipped.infolist()))
        for entry in zipped.infolist():
            # Some Windows tools write backslashes.
            if (name := entry.filename.replace("\\", "/")).endswith("/"):
                tree.add_folder(name)
                continue
            with zipped.open(entry) as content:
                if stat.S_ISLNK(entry.external_attr >> 16):
                    tree.add_link(name, os.fsdecode(content.read(_MAX_LINK_BYTES)), symbolic=True)
                else:
                    tree.add_file(name, entry.file_size, content)


def _untar(archive: Path, tree: _Tree) -> None:
    head = _head(archive)
    opener = next((o for mark, o in _COMPRESSIONS.items() if head.startswith(mark)), io.FileIO)
    with opener(archive, "rb") as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
        for entry in tar:
            if entry.isdir():
                tree.add_folder(entry.name)
            elif entry.issym() or entry.islnk():
                tree.add_link(entry.name, entry.linkname, entry.issym())
            elif entry.isreg() and (content := tar.extractfile(entry)):
                tree.add_file(entry.name, entry.size, content)
            else:
                raise _RefusedError(f"{entry.name!r} is a device or a pipe.")
        # tarfile takes a cut between two files for the end, and stops short of gzip's checksum.
        padded = False
        while chunk := stream.read(_CHUNK_BYTES):
            if not (padded := not chunk.strip(b"\0")):
                break
        if not padded:
            raise EOFError("it does not end as a tar file does")
