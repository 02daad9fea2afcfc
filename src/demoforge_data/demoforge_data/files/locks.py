"""The lock that a folder's only writer holds. The system frees it when that process ends."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from demoforge_core.errors import DemoforgeError

# A reader holds the lock for an instant, to see whether anyone else does.
_TRIES = 20
_PAUSE_S = 0.01


@contextmanager
def locked(folder: Path, name: Path | None = None) -> Iterator[None]:
    """Lock a folder, and create it if need be. Errors call it `name`, if that is given."""
    name = name or folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise DemoforgeError(f"{name}: cannot be written ({error.strerror}).") from None
    try:
        if not any(_try_lock(descriptor) for _ in range(_TRIES)):
            raise DemoforgeError(
                f"{name} is being written by another process. Stop that one first."
            )
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        time.sleep(_PAUSE_S)
        return False
    return True
