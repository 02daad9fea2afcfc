"""The arrays of one `data/demo_N`, by their paths in it."""

from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np

from demoforge_core.config.base import unused_name
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.pose_arrays import flatten_all
from demoforge_core.geometry.poses import Array
from demoforge_data.files.confinement import open_array
from demoforge_data.take.vectors.layout import POSE
from demoforge_data.video.h264 import Image
from demoforge_formats.base import QuaternionOrder
from demoforge_formats.imports.steps import MAX_COLUMNS, MAX_STEPS

_MAX_VALUES = 2**28
_MAX_SIDE = 8192
_ORTHONORMAL = 1e-3


class DemoArrays:
    def __init__(self, group: Any, order: QuaternionOrder) -> None:
        self.attributes = group.attrs
        self._order = order
        self.signals: dict[str, Any] = {}
        self.cameras: dict[str, Any] = {}
        """By their names in a take."""
        self.camera_paths: dict[str, str] = {}
        self.left_out: list[str] = []
        self._read: dict[str, Array] = {}
        links: list[bytes] = []
        group.id.links.visit(links.append)
        for link in links:
            item, path = h5py.h5o.open(group.id, link), link.decode()
            if isinstance(item, h5py.h5g.GroupID):
                continue
            # The next images are those of `obs` again, and our exports store them as a view.
            if not (path.startswith("next_obs/") and item.rank == 4):
                self._sort(path, h5py.Dataset(open_array(group, path), readonly=True))
        if sum(array.size for array in self.signals.values()) > _MAX_VALUES:
            raise DemoforgeError(f"it has more than the limit of {_MAX_VALUES} numbers.")

    def rows(self) -> dict[str, int]:
        """Count the rows of each array that should have one for each step, the actions first."""
        stepwise = ("obs/", "next_obs/", "states", "datagen_info/", "rewards", "dones")
        paths = [p for p in self.signals if p == "actions"]
        paths += [p for p in self.signals if p.startswith(stepwise)]
        arrays = {path: self.signals[path] for path in paths} | self.cameras
        return {path: len(array) for path, array in arrays.items()}

    def under(self, folder: str) -> list[str]:
        return [p.removeprefix(f"{folder}/") for p in self.signals if p.startswith(f"{folder}/")]

    def has(self, path: str, *shape: int) -> bool:
        """Tell whether there is an array at that path, with rows of that shape."""
        return path in self.signals and self.signals[path].shape[1:] == shape

    def values(self, path: str) -> Array:
        """Read an array as rows, with xyzw quaternions wherever `columns` knows of one."""
        if path not in self._read:
            array = self.signals[path]
            values = np.asarray(array[()], float).reshape(len(array), -1)
            if self._order == "wxyz" and self.columns(path):
                values[:, -4:] = np.roll(values[:, -4:], -1, axis=1)
            self._read[path] = values
        return self._read[path]

    def columns(self, path: str) -> tuple[str, ...]:
        """Name the columns of a pose or a quaternion. Other arrays have no names."""
        words = path.rpartition("/")[2].split("_")
        if self.has(path, 7) and words == ["root", "pose"]:
            return POSE
        return POSE[3:] if self.has(path, 4) and ("quat" in words or words[-1] == "rot") else ()

    def poses(self, path: str) -> Array:
        """Read an array of 4x4 matrices as flat poses."""
        if not self.has(path, 4, 4):
            raise DemoforgeError(f"{path} has shape {self.signals[path].shape}, not (T, 4, 4).")
        matrices = self.values(path).reshape(-1, 4, 4)
        rotations = matrices[:, :3, :3]
        errors = np.abs(rotations @ rotations.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
        if len(bad := np.flatnonzero(errors > _ORTHONORMAL)):
            raise DemoforgeError(f"row {bad[0]} of {path} does not hold a rotation.")
        return flatten_all(matrices)

    def _sort(self, path: str, array: Any) -> None:
        shape: tuple[int, ...] = array.shape or (0,)
        if shape[0] > MAX_STEPS:
            raise DemoforgeError(f"{path} has {shape[0]} rows, and the limit is {MAX_STEPS}.")
        if array.size == 0:
            return
        if camera := self._camera_name(path, array):
            name = unused_name(camera, self.cameras)
            self.cameras[name], self.camera_paths[name] = array, path
        elif shape[0] and array.dtype.kind in "biuf" and array.size <= shape[0] * MAX_COLUMNS:
            self.signals[path] = array
        else:
            self.left_out.append(path)

    def _camera_name(self, path: str, array: Any) -> str | None:
        """Name the camera whose images an array holds, if it holds any."""
        is_image = array.ndim == 4 and array.shape[3] == 3 and array.dtype == np.uint8
        if is_image and max(array.shape[1:]) <= _MAX_SIDE:
            return path.partition("/")[2] or path
        return None


def stored_images(images: Any) -> Iterator[Image]:
    """Yield the rows of an array of images."""
    # Whole chunks, or each would be decompressed again for every frame in it.
    step = images.chunks[0] if images.chunks else 1
    for first in range(0, len(images), step):
        yield from images[first : first + step]
