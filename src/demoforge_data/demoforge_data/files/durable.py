"""Files and folders that appear whole or not at all, even if the power fails."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from demoforge_core.errors import DemoforgeError

PARTIAL = ".partial"

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class DiskFullError(DemoforgeError):
    """A write failed for lack of room. It says nothing against the data that was being written."""

    def __init__(self, path: Path, number: int) -> None:
        super().__init__(
            f"{path}: not written ({os.strerror(number)}). Free some space, or use another disk."
        )


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn the system's errors into a `DemoforgeError` that names `path`.

    Raises:
        DiskFullError: If the disk is full, whatever error a library has made of that.
    """
    # A caller may be handling an earlier full disk, which is no cause of what fails here.
    earlier = sys.exception()
    try:
        yield
    except DiskFullError:
        raise
    except Exception as error:
        cause: BaseException | None = error
        while cause and cause is not earlier:
            if (number := getattr(cause, "errno", 0)) in _NO_ROOM:
                raise DiskFullError(path, number) from None
            cause = cause.__context__
        if isinstance(error, OSError):
            raise DemoforgeError(f"{path}: not written ({error.strerror or error}).") from None
        raise


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yield a hidden path to write a file or a folder at, and then rename it to `destination`."""
    partial = destination.with_name(f".{destination.name}.{os.getpid()}{PARTIAL}")
    try:
        with writing_to(destination):
            destination.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            sync_tree(partial)
            partial.replace(destination)
            sync(destination.parent)
    finally:
        remove(partial)


def write_whole(destination: Path, content: bytes) -> None:
    with staged(destination) as partial:
        partial.write_bytes(content)


def remove(path: Path) -> None:
    if os.path.isdir(path) and not path.is_symlink():  # noqa: PTH112 (pathlib raises on a long name)
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_tree(path: Path) -> None:
    """Flush a file, or a folder and all that is in it, to the disk."""
    if path.is_dir():
        for entry in path.rglob("*"):
            sync(entry)
    sync(path)
