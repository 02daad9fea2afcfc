"""Tells what kind of thing a path is, by as little reading as possible."""

import os
from pathlib import Path

import h5py

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.metadata import METADATA
from demoforge_data.dataset.reader import DatasetReader

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
_LFS_SIGNATURE = b"version https://git-lfs"


def is_hdf5(path: Path) -> bool:
    """Tell whether it is a file that begins, or is named, as HDF5 does. It may be damaged."""
    if not first_bytes(path, 1):
        return path.suffix.lower() in HDF5_SUFFIXES and os.path.isfile(path)  # noqa: PTH113
    return path.suffix.lower() in HDF5_SUFFIXES or bool(h5py.is_hdf5(path))


def is_lfs_pointer(path: Path) -> bool:
    return first_bytes(path, len(_LFS_SIGNATURE)) == _LFS_SIGNATURE


def holds_takes(path: Path) -> bool:
    return os.path.isdir(path) and bool(DatasetReader(path).take_names())  # noqa: PTH112


def is_dataset(path: Path) -> bool:
    return holds_takes(path) or os.path.lexists(path / METADATA)


def first_bytes(path: Path, count: int) -> bytes:
    """Read the start of a file. Anything else has none."""
    if not os.path.isfile(path):  # noqa: PTH113 (pathlib raises for a name that is too long)
        return b""
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise DemoforgeError(f"{path}: {error.strerror}.") from None
