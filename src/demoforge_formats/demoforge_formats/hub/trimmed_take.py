"""Copies a trimmed take without the parts that were trimmed off."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.checks.thresholds import Thresholds
from demoforge_data.dataset.foreign import read_normalised
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.soundness import refuse_invalid
from demoforge_data.features.frames import CameraView, Clip, recorded_size
from demoforge_data.files.confinement import open_hdf5
from demoforge_data.files.hdf5 import writable_hdf5
from demoforge_data.take.annotations import Annotation
from demoforge_data.take.contents import DEPTH, LIDAR, Take
from demoforge_data.take.vectors import StoredTake
from demoforge_data.take.vectors.layout import FRAMES, TIME
from demoforge_data.take.writer import save_take
from demoforge_data.video.h264 import Image
from demoforge_data.video.variable_rate import encode_videos

_ROUNDING_S = 1e-9
_OF_EACH_FRAME = (TIME, "stamp_s", "png", "pose", "ranges")
"""The arrays of a sensor's file that have a row for each frame, besides its number."""

_RowsInTrim = Callable[[str, Array], NDArray[np.bool_]]


def write_trimmed(dataset: DatasetReader, name: str, copy: DatasetReader) -> None:
    """Write the rows and frames within a take's trim, with marks that have no history.

    The rows keep their times, so the copy reads as the take does. Its videos are encoded again.
    """
    # The copy gets checksums of its own, which must not vouch for a damaged original.
    refuse_invalid(dataset, [name], Thresholds(), decode=False)
    marks = dataset.annotation(name).marks()
    stored = StoredTake.of(read_normalised(dataset, name))
    start_s, end_s = marks.window(stored.meta.duration_s)

    def in_trim(group: str, t: Array) -> NDArray[np.bool_]:
        shifted = t + marks.shifts_s.get(group, 0)
        return (shifted >= start_s - _ROUNDING_S) & (shifted <= end_s + _ROUNDING_S)

    tables = {}
    for group, columns in stored.tables.items():
        rows = in_trim(group, columns[TIME])
        tables[group] = {column: values[rows] for column, values in columns.items()}
    events = tuple(event for event in stored.meta.events if start_s <= event.t_rel_s <= end_s)
    meta = stored.meta.model_copy(update={"events": events, "take_name": name})
    stored = replace(stored, meta=meta, tables=tables)
    if start_s:
        stored = replace(stored, initial_integration=None, initial_servo=None)
    save_take(copy, stored.take(), partial(_write_frames, dataset, in_trim))
    Annotation(**dict(marks)).write(copy.annotation_file(name))


def _write_frames(dataset: DatasetReader, in_trim: _RowsInTrim, take: Take, folder: Path) -> Take:
    name = take.meta.take_name

    def images(camera: str) -> Iterator[Image]:
        video = dataset.video(name, camera)
        places = take.cameras[camera].index.astype(np.intp)
        return Clip(video, places, CameraView(camera, recorded_size(video))).images()

    for file in (DEPTH, LIDAR):
        if (path := dataset.take_file(name, file)).exists():
            _copy_sensor_file(path, folder / file, in_trim)
    return encode_videos(take, images, folder)


def _copy_sensor_file(source: Path, destination: Path, in_trim: _RowsInTrim) -> None:
    with open_hdf5(source) as original, writable_hdf5(destination) as copy:
        copy.attrs.update(original.attrs)
        for camera, group in original.items():
            if not (isinstance(group, h5py.Group) and TIME in group):
                raise DemoforgeError(f"{camera} has no times, so it cannot be trimmed.")
            rows = np.flatnonzero(in_trim(camera + FRAMES, group[TIME][:]))
            cut = copy.create_group(camera)
            cut.attrs.update(group.attrs)
            for key, array in group.items():
                if key == "frame_idx":
                    cut[key] = np.arange(len(rows))
                elif key in _OF_EACH_FRAME:
                    shape = (len(rows), *array.shape[1:])
                    cut.create_dataset(key, shape, array.dtype, compression=array.compression)
                    for place, row in enumerate(rows):
                        cut[key][place] = array[row]
                else:
                    group.copy(key, cut)
