"""What `Output` must know about a kind of output: how to tell one, and which files are its own."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.files.durable import PARTIAL
from demoforge_data.files.litter import is_litter

FileTest = Callable[[str], bool]
"""Is given a file's path relative to an output, and says whether demoforge wrote that file."""

_MAX_LISTED = 10


class OutputKind(ABC):
    """A kind of output, such as a dataset or an export."""

    noun: str
    """For messages, with its article: "a dataset"."""
    is_file: bool = False
    usable_unfinished: bool = False
    """Whether a new one is written in place. If not, it appears whole or not at all."""
    markers: tuple[str, ...] = ()
    """The entries by which readers know one. A swap moves them out first, and in last."""
    reserved: Collection[str] = ()
    """The entries that a new one may need, so that a user's files cannot stay in them."""

    @abstractmethod
    def recognises(self, path: Path) -> bool:
        """Say whether `path` is an output of this kind that demoforge wrote."""

    def own_files(self, folder: Path) -> FileTest:
        """Tell the files that demoforge wrote in such a folder from those that others added."""
        return lambda _: False

    def own_entries(self, folder: Path) -> list[str]:
        """Name the entries of a folder that a replacement removes. The others stay as they are.

        Raises:
            DemoforgeError: If someone else's files lie in an entry that has to go.
        """
        is_own, entries, in_the_way = self.own_files(folder), [], []
        for entry in sorted(folder.iterdir()):
            files = [file for file in _files(entry, entry.name) if not is_litter(file)]
            others = [file for file in files if not (_is_leftover(file) or is_own(file))]
            has_own = len(others) < len(files)
            if has_own or entry.name in self.reserved:
                entries.append(entry.name)
                in_the_way += others
        if in_the_way:
            listed = "".join(f"\n  {file}" for file in sorted(in_the_way)[:_MAX_LISTED])
            raise DemoforgeError(
                f"{folder} holds {len(in_the_way)} file(s) that demoforge did not write, where "
                f"--force would remove them. Move them, or name a new folder.{listed}"
            )
        return entries


def _files(path: Path | os.DirEntry[str], relative: str) -> Iterator[str]:
    """List all that is not a folder. A link is listed, and is not followed."""
    if path.is_symlink() or not path.is_dir():
        yield relative
        return
    with os.scandir(path) as entries:
        for entry in entries:
            yield from _files(entry, f"{relative}/{entry.name}")


def _is_leftover(file: str) -> bool:
    return any(fnmatchcase(part, f".*{PARTIAL}") for part in file.split("/"))
