"""Rows in a temporary file, so that memory does not grow with the dataset."""

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError

Rows = NDArray[Any]
"""A structured array."""


def as_rows(columns: dict[str, NDArray[Any]]) -> Rows:
    """Pack arrays of one length. Floats become float32."""
    fields = [
        (name, np.float32 if values.dtype.kind == "f" else values.dtype, values.shape[1:])
        for name, values in columns.items()
    ]
    rows = np.empty(len(next(iter(columns.values()))), fields)
    for name, values in columns.items():
        rows[name] = values
    return rows


class RowFile:
    """Takes rows of one type, and reads any of them back, on any thread.

    Args:
        folder: One on a disk, since the usual temporary folder may be held in memory.
    """

    def __init__(self, folder: Path, dtype: np.dtype[Any]) -> None:
        self._folder, self._dtype, self._length = folder, dtype, 0
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def __len__(self) -> int:
        return self._length

    def append(self, rows: Rows) -> None:
        try:
            self._file.write(rows.tobytes())
            self._file.flush()
        except OSError as error:
            raise DemoforgeError(
                f"the rows to learn from were not written in {self._folder}: {error.strerror}."
            ) from None
        self._length += len(rows)

    def read(self, numbers: NDArray[np.intp]) -> Rows:
        size, descriptor = self._dtype.itemsize, self._file.fileno()
        content = bytearray().join(os.pread(descriptor, size, n * size) for n in numbers.tolist())
        return np.frombuffer(content, self._dtype)

    def close(self) -> None:
        self._file.close()
