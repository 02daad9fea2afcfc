"""A take's `lidar.h5`: for each camera, a range scan with each of its frames."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.files.confinement import open_array, open_hdf5
from demoforge_data.files.hdf5 import writable_hdf5
from demoforge_data.take.vectors.layout import TIME


def write_scans(
    path: Path,
    camera: str,
    t: Array,
    scans: Iterable[tuple[Array, Array]],
    angles: Mapping[str, Array],
) -> None:
    """Add one camera to the file. A scan is the sensor's flat pose, and its ranges."""
    with writable_hdf5(path) as file:
        group = file.create_group(camera)
        group[TIME] = t
        group.update(angles)
        poses = group.create_dataset("pose", (len(t), 7), float)
        for row, (pose, ranges) in enumerate(scans):
            if not row:
                shape, chunk = (len(t), *ranges.shape), (1, *ranges.shape)
                table = group.create_dataset(
                    "ranges", shape, np.float32, chunks=chunk, compression="gzip"
                )
            poses[row], table[row] = pose, ranges


def scan_times(path: Path) -> dict[str, Array]:
    with open_hdf5(path) as file:
        for camera, group in file.items():
            if not open_array(group, TIME).shape[0] == len(group["ranges"]) == len(group["pose"]):
                raise DemoforgeError(f"{camera} has other scans than times.")
        return {camera: group[TIME][:] for camera, group in file.items()}
