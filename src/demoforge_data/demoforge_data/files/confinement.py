"""Keeps a command inside the dataset that it was given, whatever links that holds."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from demoforge_core.errors import DemoforgeError

MAX_ARRAY_BYTES = 4 * 2**30


def confined(root: Path, *parts: str | Path) -> Path:
    """Join a path below `root`, and refuse it if a symlink or a `..` leads it elsewhere."""
    path = root.joinpath(*parts)
    if "\0" in str(path) or not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root)):
        raise DemoforgeError(f"{path} leads outside the dataset. Put a real copy in its place.")
    return path


class UnreadableError(DemoforgeError):
    def __init__(self, path: Path, problem: str) -> None:
        self.path, self.problem = path, problem
        super().__init__(f"{path}: {problem}")


@contextmanager
def open_hdf5(path: Path) -> Iterator[Any]:
    """Open a file for reading. Whatever goes wrong inside comes out as an `UnreadableError`."""
    if not path.is_file():
        raise UnreadableError(path, "the file is missing.")
    try:
        with h5py.File(path, "r") as file:
            if link := file.id.links.visit(_external, info=True):
                raise DemoforgeError(f"{link} is a link to another file, which is not followed.")
            yield file
    except UnreadableError:
        raise
    except DemoforgeError as error:
        raise UnreadableError(path, str(error)) from None
    except (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise UnreadableError(path, f"damaged or cut off ({error}).") from None


def open_array(group: Any, name: str) -> Any:
    """Open an HDF5 dataset's low-level id, unless it is too large or lies in another file."""
    array = h5py.h5d.open(group.id, name.encode())
    settings = array.get_create_plist()
    if settings.get_external_count() or settings.get_layout() == h5py.h5d.VIRTUAL:
        raise DemoforgeError(f"{name} is stored in another file, which is not followed.")
    size = array.get_space().get_simple_extent_npoints() * array.get_type().get_size()
    if size > MAX_ARRAY_BYTES:
        raise DemoforgeError(f"{name} is larger than the limit of {MAX_ARRAY_BYTES >> 30} GiB.")
    return array


def _external(name: bytes, link: Any) -> str | None:
    return name.decode(errors="replace") if link.type == h5py.h5l.TYPE_EXTERNAL else None
