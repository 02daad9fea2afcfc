"""Reads a take's `vectors.h5`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from demoforge_core.documents import load_json
from demoforge_core.errors import DemoforgeError
from demoforge_data.meta import TakeMeta, parse_versioned
from demoforge_data.take import ArmStreams, SimRecord, Take
from demoforge_data.vectors import layout
from demoforge_data.vectors.layout import Columns
from demoforge_data.vectors.scene import read_scene


class TakeError(DemoforgeError):
    """A take cannot be read."""

    def __init__(self, path: Path, problem: str) -> None:
        self.path, self.problem = path, problem
        super().__init__(f"{path}: {problem}")


def read_meta(path: Path) -> TakeMeta:
    with opened(path) as file:
        return _meta(file)


def read_vectors(path: Path) -> Take:
    """Columns of unequal length, as Ctrl-C leaves them on the reference rig, are cut to one."""
    with opened(path) as file:
        return to_take(file, read_tables(file))


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    if not path.is_file():
        raise TakeError(path, "the file is missing.")
    try:
        with h5py.File(path, "r") as file:
            yield file
    except DemoforgeError as error:
        raise TakeError(path, str(error)) from None
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise TakeError(path, f"damaged or cut off ({error}).") from None


def read_tables(file: Any) -> dict[str, Columns]:
    """Every group of columns, as stored."""
    tables = {}
    for name, group in file.items():
        if "columns" in group.attrs:
            columns = load_json(group.attrs["columns"], f"the columns of {name}")
            tables[name] = {column: _column(group, column) for column in columns}
        elif name != layout.SCENE and file.name == "/":
            tables |= {f"{name}/{inner}": table for inner, table in read_tables(group).items()}
    return tables


def to_take(file: Any, tables: dict[str, Columns]) -> Take:
    meta = _meta(file)
    tables = {name: _cut_to_shortest(columns) for name, columns in tables.items()}
    arms = {}
    for arm in meta.arms:
        folder = layout.arm_folder(arm, len(meta.arms))
        streams = {
            field: group.to_stream(tables[folder + group.name])
            for field, group in layout.ARM_GROUPS.items()
            if folder + group.name in tables
        }
        arms[arm] = ArmStreams(**streams)
    cameras = {
        camera: layout.frames_group(camera).to_stream(columns)
        for name, columns in tables.items()
        if (camera := name.removesuffix(layout.FRAMES)) != name
    }
    return Take(meta, arms, _sim(file, tables, meta) if layout.SCENE in file else None, cameras)


def _meta(file: Any) -> TakeMeta:
    if layout.META not in file.attrs:
        raise DemoforgeError(f"it has no {layout.META}.")
    return parse_versioned(TakeMeta, file.attrs[layout.META], layout.META)


def _column(table: Any, name: str) -> Any:
    """Through h5py's low-level API, which is three times as fast for short columns."""
    dataset = h5py.h5d.open(table.id, name.encode())
    (length,) = dataset.shape
    values = np.empty(length)
    dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, values)
    return values


def _cut_to_shortest(columns: Columns) -> Columns:
    length = min(map(len, columns.values()), default=0)
    return {name: values[:length] for name, values in columns.items()}


def _sim(file: Any, tables: dict[str, Columns], meta: TakeMeta) -> SimRecord:
    attributes, poses = file[layout.STATE.name].attrs, tables[layout.OBJECTS]
    return SimRecord(
        scene=read_scene(file[layout.SCENE]),
        state=layout.STATE.to_stream(tables[layout.STATE.name]),
        objects={name: layout.object_group(name).to_stream(poses) for name in meta.object_names},
        initial_integration=attributes.get("initial_integration"),
        initial_servo=attributes.get("initial_servo"),
    )
