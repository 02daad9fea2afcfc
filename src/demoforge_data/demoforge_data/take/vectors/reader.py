"""Reads a take's `vectors.h5`, ours or another recorder's."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.documents import load_json
from demoforge_data.files.confinement import UnreadableError, open_array, open_hdf5
from demoforge_data.files.hdf5 import refuse_zeroed_heap, table_groups
from demoforge_data.files.interrupts import uninterrupted
from demoforge_data.take.checksums import VectorsFile
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import TakeMeta, parse_versioned
from demoforge_data.take.vectors import layout
from demoforge_data.take.vectors.early_imports import is_early_import, with_unknown_marked
from demoforge_data.take.vectors.foreign_recorder import ForeignRecorder, foreign_recorders
from demoforge_data.take.vectors.layout import Tables
from demoforge_data.take.vectors.scene import read_scene
from demoforge_data.take.vectors.stored import StoredTake

_SHORT = 2**20
_BESIDE_COLUMNS = (layout.SCENE, f"{layout.SCENE}/xml", layout.STATE.name)


@uninterrupted()
def read_meta(path: Path) -> TakeMeta:
    with _opened(path) as (file, content):
        meta = _our_meta(file)
        return meta if meta and not is_early_import(meta) else _stored(file, content, path).meta


@uninterrupted()
def read_stored(path: Path, skipped: tuple[str, ...] = ()) -> StoredTake:
    """Read a take's tables, but for the `skipped` groups: reading costs by the column."""
    with _opened(path) as (file, content):
        return _stored(file, content, path, skipped)


def read_vectors(path: Path) -> Take:
    stored = read_stored(path)
    try:
        return stored.take()
    except DemoforgeError as error:
        raise UnreadableError(path, str(error)) from None


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, VectorsFile]]:
    try:
        content = path.read_bytes() if path.is_file() else b""
    except OSError as error:
        raise UnreadableError(path, f"{error.strerror}.") from None
    vectors = VectorsFile(content)
    with open_hdf5(path, _BESIDE_COLUMNS if vectors.column_places else None) as file:
        refuse_zeroed_heap(content)
        yield file, vectors


def _stored(
    file: Any, content: VectorsFile, path: Path, skipped: tuple[str, ...] = ()
) -> StoredTake:
    ours = _our_meta(file)
    tables = _tables(file, content, skipped if ours else ())
    foreign, meta, tables = (None, ours, tables) if ours else _translated(file, path, tables)
    if not foreign and is_early_import(meta):
        meta, tables = with_unknown_marked(meta, tables)
    scene, placed = read_scene(file[layout.SCENE]) if layout.SCENE in file else (None, {})
    state = file[layout.STATE.name].attrs if layout.STATE.name in tables else {}
    return StoredTake(
        meta,
        tables,
        scene,
        placed,
        state.get("initial_integration"),
        state.get("initial_servo"),
        foreign,
    )


def _translated(file: Any, path: Path, tables: Tables) -> tuple[ForeignRecorder, TakeMeta, Tables]:
    for recorder in foreign_recorders():
        if translated := recorder.translate(path, file.attrs.get(layout.META, "{}"), tables):
            return recorder, *translated
    raise DemoforgeError(
        f"it has no {layout.META} with a format_version, nor the groups of a known recorder."
    )


def _our_meta(file: Any) -> TakeMeta | None:
    """Read the meta, if it states a version as only ours does."""
    text = file.attrs.get(layout.META, "{}")
    if "format_version" not in load_json(text, layout.META):
        return None
    return parse_versioned(TakeMeta, text, layout.META)


def _tables(file: Any, content: VectorsFile, skipped: tuple[str, ...]) -> Tables:
    if places := content.column_places:
        # This is ten times as fast as opening each column in HDF5.
        return {
            name: {
                column: np.frombuffer(content.hdf5, "<f8", rows, offset).copy()
                for column, (offset, rows) in columns.items()
            }
            for name, columns in places.items()
            if name.rpartition("/")[2] not in skipped
        }
    return {
        name: {column: _column(group, column) for column in columns}
        for name, group, columns in table_groups(file)
        if name.rpartition("/")[2] not in skipped
    }


def _column(table: Any, name: str) -> Array:
    """Read through h5py's low-level API, which is three times as fast for short columns."""
    array = h5py.h5d.open(table.id, name.encode())
    (length,) = array.get_space().get_simple_extent_dims()
    # Only what lies in this file in one piece has an offset, and so needs no further check.
    if array.get_offset() is None or length > _SHORT:
        open_array(table, name)
    values = np.empty(length)
    array.read(h5py.h5s.ALL, h5py.h5s.ALL, values, h5py.h5t.NATIVE_DOUBLE)
    return values
