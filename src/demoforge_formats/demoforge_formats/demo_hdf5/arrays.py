"""Writes a demo's arrays and images."""

import zlib
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import h5py
import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.features.frames import Clip

_GZIP_LEVEL = 1
_AHEAD = 16


def store(group: Any, arrays: Mapping[str, Array]) -> None:
    for name, values in arrays.items():
        group[name] = values.astype(np.float32)


def store_images(group: Any, name: str, clip: Clip) -> Any:
    if name in group:
        raise DemoforgeError(f"{name!r} names a camera and a signal. Rename the camera.")
    shape = (*reversed(clip.view.size), 3)
    images = group.create_dataset(
        name,
        (len(clip.frames), *shape),
        np.uint8,
        chunks=(1, *shape),
        compression="gzip",
        compression_opts=_GZIP_LEVEL,
    )
    # h5py would compress on one core, and that is nearly all of the work.
    pending: deque[Future[bytes]] = deque()
    with ThreadPoolExecutor() as threads:
        for row, image in enumerate(clip.images()):
            pending.append(threads.submit(zlib.compress, image.data, _GZIP_LEVEL))
            while pending and (len(pending) > _AHEAD or row == len(images) - 1):
                place = (row + 1 - len(pending), 0, 0, 0)
                images.id.write_direct_chunk(place, pending.popleft().result())
    return images


def after_action(values: Array) -> Array:
    """Give each row's successor. The last row, which has none, is repeated."""
    return np.concatenate([values[1:], values[-1:]])


def link_successors(demo: Any, images: Any) -> None:
    """Store a camera's `next_obs` as a view of its `obs`, which halves the file."""
    source = h5py.VirtualSource(".", images.name.replace("unfinished", "data", 1), images.shape)
    layout = h5py.VirtualLayout(images.shape, images.dtype)
    if len(images) > 1:
        layout[:-1] = source[1:]
    layout[-1:] = source[-1:]
    demo.require_group("next_obs").create_virtual_dataset(images.name.rpartition("/")[2], layout)


def w_first(values: Array) -> Array:
    """Put the xyzw quaternion that ends each row in the order wxyz."""
    return np.hstack([values[:, :-4], np.roll(values[:, -4:], 1, axis=1)])
