"""Writes a take's `vectors.h5`."""

import json
from io import BytesIO
from pathlib import Path
from typing import Any
from uuid import uuid4

import h5py
import numpy as np

from demoforge_data.files.interrupts import uninterrupted
from demoforge_data.take.checksums import (
    ColumnPlaces,
    add_checksums,
    carry_checksums,
    checksums_beside,
    with_checksums,
)
from demoforge_data.take.contents import Take
from demoforge_data.take.vectors import derived, layout
from demoforge_data.take.vectors.layout import Columns, Tables
from demoforge_data.take.vectors.reference_keys import reference_keys
from demoforge_data.take.vectors.scene import write_scene
from demoforge_data.take.vectors.stored import StoredTake

_CTRL_NOTE = "Each actuator's own units. An arm's include the servo's feed-forward."


def write_vectors(path: Path, take: Take) -> None:
    """Write it as the last file of its folder, with the checksums of them all."""
    content = add_checksums(vectors_content(take), checksums_beside(path))
    with path.open("xb") as file:
        file.write(content)


@uninterrupted()
def vectors_content(take: Take) -> bytes:
    """Make the file in memory, since HDF5 crashes if a disk fills up under it."""
    with h5py.File(uuid4().hex, "w", driver="core", backing_store=False) as file:
        places = _fill(file, take)
        file.flush()
        return with_checksums(file.id.get_file_image(), {}, places)


def _fill(file: Any, take: Take) -> ColumnPlaces:
    places: ColumnPlaces = {}
    stored = StoredTake.of(take)
    tables = stored.tables | _derived(take)
    counts = {name: len(columns[layout.TIME]) for name, columns in tables.items()}
    meta = stored.meta.model_copy(update={"recorder_counts": counts})
    file.attrs[layout.META] = json.dumps(
        reference_keys(take) | meta.model_dump(mode="json"), separators=(",", ":")
    )
    for name, columns in tables.items():
        group = file.create_group(name)
        group.attrs["columns"] = json.dumps(list(columns))
        places[name] = _write_columns(group, columns)
    if sim := take.sim:
        write_scene(file.create_group(layout.SCENE), sim.scene, take.objects)
        state, attributes = sim.state, file[layout.STATE.name].attrs
        attributes.update(nq=state.qpos.shape[1], nv=state.qvel.shape[1])
        attributes.update(nu=state.ctrl.shape[1], ctrl_note=_CTRL_NOTE)
        if sim.initial_integration is not None:
            attributes["initial_integration"] = sim.initial_integration
            attributes["initial_servo"] = sim.initial_servo
    # In the order in which HDF5 lists them.
    return {name: places[name] for name in sorted(places, key=lambda name: name.split("/"))}


def restate(path: Path, **changes: object) -> None:
    """Change keys of `sim_meta`, in a copy that is not yet in its dataset."""
    content = BytesIO(path.read_bytes())
    with uninterrupted(), h5py.File(content, "r+") as file:
        file.attrs[layout.META] = json.dumps(json.loads(file.attrs[layout.META]) | changes)
    path.write_bytes(carry_checksums(path, content.getvalue(), in_place=True))


def _write_columns(group: Any, columns: Columns) -> dict[str, tuple[int, int]]:
    """Write through h5py's low-level API, which is three times as fast for short columns.

    Returns:
        The offset and the rows of each column.
    """
    places = {}
    settings = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    settings.set_obj_track_times(False)
    spaces = {rows: h5py.h5s.create_simple((rows,)) for rows in set(map(len, columns.values()))}
    for name, values in columns.items():
        space = spaces[len(values)]
        array = h5py.h5d.create(group.id, name.encode(), h5py.h5t.IEEE_F64LE, space, settings)
        array.write(space, space, np.ascontiguousarray(values, float), h5py.h5t.NATIVE_DOUBLE)
        places[name] = array.get_offset() or 0, len(values)
    return places


def _derived(take: Take) -> Tables:
    tables: Tables = {}
    start_s = take.meta.started_at.timestamp()
    # A generated take's streams share one grid already.
    for name, arm in () if take.meta.generation else take.arms.items():
        folder = layout.arm_folder(name, len(take.arms))
        tables[folder + layout.SYNCHRONIZED] = derived.synchronized(arm, take.cameras, start_s)
    if take.sim and take.cameras:
        tables[layout.FRAME_CAPTURE] = derived.frame_capture(take.cameras, take.sim.state)
    return {name: columns for name, columns in tables.items() if columns}
