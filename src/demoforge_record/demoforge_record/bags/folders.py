"""Where a dataset's bags are. A bag's place is its state, and a rename changes it at once."""

import fcntl
import itertools
import os
import re
import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from demoforge_core.streams.documents import take_index
from demoforge_data.files.durable import sync
from demoforge_data.files.litter import entries

_TRIAL_BYTES = 1024 * 1024
_REJECTED = ".rejected"
_NUMBER = re.compile(r"^take_[0-9]+_")


class BagFolders:
    """Lists and moves a dataset's bags.

    `bags/open/<take>` becomes `bags/<take>` or `bags/discarded/<take>`.

    Each list is in the order of take numbers, and is safe to ask for while a recorder runs.
    """

    def __init__(self, dataset: Path) -> None:
        self.dataset = dataset
        self._bags = dataset / "bags"
        self._open = self._bags / "open"
        self._discarded = self._bags / "discarded"
        self._damaged = self._bags / "damaged"

    def finished(self) -> list[Path]:
        states = (self._open, self._discarded, self._damaged)
        return [bag for bag in _folders(self._bags) if bag not in states]

    def open(self) -> list[Path]:
        """List the bags that are being written, or whose recorder died."""
        return _folders(self._open)

    def discarded(self) -> list[Path]:
        return _folders(self._discarded)

    def last_index(self) -> int:
        """Find the highest number of any take or bag, or 0."""
        takes = _folders(self.dataset / "takes")
        folders = [*self.open(), *self.discarded(), *self.finished(), *takes]
        folders += _folders(self._damaged)
        return max((take_index(folder.name) for folder in folders), default=0)

    def check_writable(self) -> None:
        """Raise the OSError that a new bag would meet. It leaves nothing behind."""
        with tempfile.TemporaryFile(dir=self._nearest()) as trial:
            trial.write(bytes(_TRIAL_BYTES))

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._nearest()).free

    def lock(self) -> ExitStack:
        """Take the right to write bags, until closed. Raises BlockingIOError if another has it."""
        self._bags.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            descriptor = os.open(self._bags, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return stack.pop_all()

    def prepare(self, take: str) -> Path:
        """Give the path of a new bag. Its parent exists and it does not, as rosbag2 requires."""
        self._open.mkdir(parents=True, exist_ok=True)
        return self._open / take

    def place(self, take: str, discarded: bool = False) -> Path:
        """Give the path where a take's bag goes when it is complete."""
        return (self._discarded if discarded else self._bags) / take

    def finish(self, take: str) -> None:
        _move(self._open / take, self._bags)

    def discard(self, take: str) -> None:
        _move(self._open / take, self._discarded)

    def restore(self, take: str) -> None:
        _move(self._discarded / take, self._bags)

    def reject(self, take: str) -> None:
        """Leave a note for the dataset's owner, which alone may annotate, to reject a take."""
        (note := self._bags / f"{take}{_REJECTED}").touch()
        sync(note.parent)

    def rejections(self) -> list[Path]:
        """List the notes that `reject` has left. Each one's stem is its take."""
        return sorted(self._bags.glob(f"*{_REJECTED}"))

    def set_aside(self, bag: Path, suffix: str = "") -> Path:
        """Move a bag that no whole take can be made of, or a broken take, to `bags/damaged`."""
        names = (bag.name + suffix + ".again" * times for times in itertools.count())
        name = next(name for name in names if not (self._damaged / name).exists())
        _move(bag, self._damaged, name)
        return self._damaged / name

    def abandon(self, take: str) -> None:
        """Remove the empty folders of a failed bag. Whatever was written stays in `open`."""
        _remove_if_empty(self._open / take)
        _remove_if_empty(self._open)

    def _nearest(self) -> Path:
        return next(path for path in (self._bags, *self._bags.parents) if path.exists())


def is_same_take(first: str, second: str) -> bool:
    """Whether two takes' names differ at most in their numbers, which `merge` changes."""
    return _NUMBER.sub("", first) == _NUMBER.sub("", second)


def _folders(parent: Path) -> list[Path]:
    try:
        found = [path for path in entries(parent) if path.is_dir() and path.name[0] != "."]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(found, key=lambda path: (take_index(path.name), path.name))


def _move(bag: Path, parent: Path, name: str = "") -> None:
    for path in (*bag.iterdir(), bag):
        sync(path)
    parent.mkdir(exist_ok=True)
    bag.rename(parent / (name or bag.name))
    sync(parent)
    sync(parent.parent)
    _remove_if_empty(bag.parent)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
