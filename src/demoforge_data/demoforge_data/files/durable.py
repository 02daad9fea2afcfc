"""Files and folders that appear whole or not at all, even if the power fails."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from demoforge_core.errors import DemoforgeError

PARTIAL = ".partial"


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """A hidden path to write a file or a folder at. It is renamed to `destination` at the end."""
    partial = destination.with_name(f".{destination.name}.{os.getpid()}{PARTIAL}")
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        for path in (*(partial.rglob("*") if partial.is_dir() else ()), partial):
            sync(path)
        partial.replace(destination)
        sync(destination.parent)
    except OSError as error:
        raise DemoforgeError(f"{destination}: not written ({error.strerror or error}).") from None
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
