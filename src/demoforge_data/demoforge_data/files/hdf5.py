"""Finds the tables of an HDF5 file, and writes one so that a full disk is an error, not a crash.

HDF5 cannot recover from a write that fails while it frees an object, so no data may be waiting in
its buffers by then. A small file is best made in memory instead.
"""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import load_json

_TEXT_HEAP = re.compile(b"GCOL\x01\0\0\0")
_HEAP_ENTRY = struct.Struct("<H6xQ")


def refuse_zeroed_heap(content: bytes) -> None:
    """Refuse a file with zeros in a heap of its texts. HDF5 would read those in an endless loop."""
    step = _HEAP_ENTRY.size
    for heap in _TEXT_HEAP.finditer(content):
        size = int.from_bytes(content[heap.end() : heap.end() + 8], "little")
        place, end = heap.start() + step, min(heap.start() + size, len(content))
        while place + step <= end:
            number, length = _HEAP_ENTRY.unpack_from(content, place)
            if not (number or length):
                raise DemoforgeError(f"damaged: it has a block of zeros at byte {place}.")
            # Entry 0 is the free space, whose length includes its own header.
            place += step + (length + 7) // 8 * 8 if number else length


def table_groups(file: Any) -> Iterator[tuple[str, Any, list[str]]]:
    """Yield the path, the group and the column names of each table, up to two levels deep."""
    for name, group in file.items():
        if "columns" in group.attrs:
            yield name, group, load_json(group.attrs["columns"], f"the columns of {name}")
        elif isinstance(group, h5py.Group) and file.name == "/":
            for inner, table, columns in table_groups(group):
                yield f"{name}/{inner}", table, columns


@contextmanager
def writable_hdf5(path: Path) -> Iterator[Any]:
    """Create an HDF5 file, or open it to add to it. A full disk comes out as an `OSError`."""
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_sieve_buf_size(0)
    access.set_cache(0, 0, 0, 0)
    try:
        if path.exists():
            opened = h5py.h5f.open(bytes(path), h5py.h5f.ACC_RDWR, fapl=access)
        else:
            opened = h5py.h5f.create(bytes(path), h5py.h5f.ACC_EXCL, fapl=access)
        with h5py.File(opened) as file:
            yield file
    except (OSError, RuntimeError) as error:
        # HDF5 gives the system's error number in its message and nowhere else.
        if number := re.search(r"errno = (\d+)", str(error)):
            raise OSError(int(number[1]), os.strerror(int(number[1]))) from None
        raise
