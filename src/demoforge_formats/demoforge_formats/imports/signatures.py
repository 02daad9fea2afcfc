"""Tells what kind of thing a path is, by as little reading as possible."""

import os
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
_HDF5_SIGNATURE = b"\x89HDF"
_LFS_SIGNATURE = b"version https://git-lfs"


def is_hdf5(path: Path) -> bool:
    """Tell whether it is a file that begins, or is named, as HDF5 does. It may be damaged."""
    named = path.suffix.lower() in HDF5_SUFFIXES and os.path.isfile(path)  # noqa: PTH113
    return named or _begins_with(path, _HDF5_SIGNATURE)


def is_lfs_pointer(path: Path) -> bool:
    return _begins_with(path, _LFS_SIGNATURE)


def holds_takes(path: Path) -> bool:
    return os.path.isdir(path) and bool(DatasetReader(path).take_names())  # noqa: PTH112


def _begins_with(path: Path, signature: bytes) -> bool:
    if not os.path.isfile(path):  # noqa: PTH113 (pathlib raises for a name that is too long)
        return False
    try:
        with path.open("rb") as file:
            return file.read(len(signature)) == signature
    except OSError as error:
        raise DemoforgeError(f"{path}: {error.strerror}.") from None
