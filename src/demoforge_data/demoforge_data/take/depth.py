"""A take's `depth.h5`, in the reference rig's layout: for each camera, PNG files of millimetres."""

from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any, TypeAlias

import h5py
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.series import FrameStream
from demoforge_data.files.confinement import open_array, open_hdf5
from demoforge_data.files.hdf5 import writable_hdf5
from demoforge_data.take.vectors.layout import STAMP, TIME
from demoforge_data.video.png import to_png

Depth: TypeAlias = NDArray[np.uint16]
"""Millimetres along the camera's axis. Zero is no reading."""

_FIXED = {"encoding": "16UC1", "unit": "mm", "depth_scale_m": 0.001, "container": "png"}
_MAX_METRES = 65.535


def metres_png(metres: NDArray[np.floating[Any]]) -> bytes:
    """Encode depth as a PNG of millimetres. What is out of range becomes no reading."""
    known = (metres > 0) & (metres <= _MAX_METRES)
    return to_png(np.round(np.where(known, metres, 0) * 1000).astype(np.uint16))


def write_depth(
    path: Path,
    camera: str,
    frames: FrameStream,
    pngs: Iterable[bytes],
    source_topic: str = "",
    camera_info: Mapping[str, object] | None = None,
) -> None:
    """Add one camera to the file."""
    with writable_hdf5(path) as file:
        group = file.create_group(camera)
        group.attrs.update(_FIXED, source_topic=source_topic)
        group[TIME], group["frame_idx"] = frames.t, np.arange(len(frames))
        group[STAMP] = np.full(len(frames), np.nan) if frames.stamp is None else frames.stamp
        cells = group.create_dataset("png", (len(frames),), h5py.vlen_dtype(np.uint8))
        for row, png in zip(range(len(frames)), pngs, strict=True):
            if not row:
                group.attrs["width"], group.attrs["height"] = PIL.Image.open(BytesIO(png)).size
            cells[row] = np.frombuffer(png, np.uint8)
        if camera_info:
            group.create_group("camera_info").attrs.update(camera_info)


def depth_times(path: Path) -> dict[str, NDArray[np.float64]]:
    """Read each camera's times, in seconds since the take's start."""
    with open_hdf5(path) as file:
        times = {}
        for camera, group in file.items():
            if isinstance(group, h5py.Group) and TIME in group:
                open_array(group, TIME)
                times[camera] = np.asarray(group[TIME], float)
                if len(group["png"]) != len(times[camera]):
                    raise DemoforgeError(f"{camera} has other frames than times.")
        return times


def read_depth(path: Path, camera: str) -> Iterator[Depth]:
    with open_hdf5(path) as file:
        open_array(file[camera], "png")
        for png in file[camera]["png"]:
            image = PIL.Image.open(BytesIO(png.tobytes()), formats=["PNG"])
            yield np.asarray(image).astype(np.uint16)
