"""Keeps a command inside the dataset that it was given, whatever links that holds."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from demoforge_core.errors import DemoforgeError

MAX_ARRAY_BYTES = 4 * 2**30


def confined(root: Path, *parts: str | Path) -> Path:
    """Join a path below `root`, and refuse it if a symlink or a `..` leads it elsewhere."""
    path = root.joinpath(*parts)
    if "\0" in str(path) or not (_is_plainly_below(root, path) or _resolves_below(root, path)):
        raise DemoforgeError(f"{path} leads outside the dataset. Put a real copy in its place.")
    return path


def _is_plainly_below(root: Path, path: Path) -> bool:
    """Tell whether no link and no `..` lies on the way, which is far quicker than resolving."""
    depth, place = len(root.parts), str(root)
    if path.parts[:depth] != root.parts or path.anchor != root.anchor:
        return False
    for part in path.parts[depth:]:
        place = f"{place}/{part}"
        if part == ".." or os.path.islink(place):  # noqa: PTH114 (pathlib raises on a long name)
            return False
    return True


def _resolves_below(root: Path, path: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))


class UnreadableError(DemoforgeError):
    def __init__(self, path: Path, problem: str) -> None:
        self.path, self.problem = path, problem
        super().__init__(f"{path}: {problem}")


@contextmanager
def open_hdf5(path: Path, only: Sequence[str] | None = None) -> Iterator[Any]:
    """Open a file for reading. Whatever goes wrong inside comes out as an `UnreadableError`.

    Args:
        only: All the objects that will be opened, parents first. It saves looking at every link.
    """
    if not path.is_file():
        raise UnreadableError(path, "the file is missing.")
    try:
        with h5py.File(path, "r") as file:
            links = file.id.links
            is_plain = only is not None and all(_is_hard(links, name.encode()) for name in only)
            if not is_plain and (link := links.visit(_external, info=True)):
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


def _is_hard(links: Any, name: bytes) -> bool:
    return bool(links.exists(name) and links.get_info(name).type == h5py.h5l.TYPE_HARD)


def _external(name: bytes, link: Any) -> str | None:
    return name.decode(errors="replace") if link.type == h5py.h5l.TYPE_EXTERNAL else None
