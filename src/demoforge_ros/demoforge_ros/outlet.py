"""Publishes a stream of messages that differ only in their stamps and numbers.

Building a message and converting it, names and all, costs nearly as much as sending it. So one is
serialised, and the numbers of the rest are written into its bytes.
"""

import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from rclpy.serialization import serialize_message

from demoforge_core.samples import NS, VectorSample
from demoforge_ros import encode
from demoforge_ros.encode import Columns

_STAMP = struct.Struct("<iI")
_STAMP_AT = 4


class Outlet:
    def __init__(self, publisher: Any, frame: str) -> None:
        self._publisher, self._frame = publisher, frame
        self._shape: object = None
        self._data = bytearray()
        self._places: list[tuple[struct.Struct, int]] = []

    def joints(self, stamp_ns: int, names: Sequence[str], columns: Columns) -> None:
        """`columns` are a JointState's positions, and then any velocities and efforts."""
        if (shape := (names, list(map(len, columns)))) != self._shape:
            self._learn(shape, columns, lambda marks: encode.named(0, names, marks, self._frame))
        self._send(stamp_ns, columns)

    def vector(self, make: Callable[[VectorSample, str], Any], sample: VectorSample) -> None:
        """`make` is `encode.pose` or `encode.wrench`."""
        columns = [sample.values.tolist()]
        if make is not self._shape:
            self._learn(make, columns, lambda m: make(VectorSample(0, np.array(m[0])), self._frame))
        self._send(sample.stamp_ns, columns)

    def _learn(self, shape: object, columns: Columns, make: Callable[[Columns], Any]) -> None:
        """Each column is filled with a number that no text or count looks like, and then found."""
        marks = [[-1e300 * (1 + index)] * len(column) for index, column in enumerate(columns)]
        self._shape, self._data = shape, bytearray(serialize_message(make(marks)))
        layouts = [(struct.Struct(f"<{len(mark)}d"), mark) for mark in marks]
        self._places = [(each, self._data.index(each.pack(*mark))) for each, mark in layouts]

    def _send(self, stamp_ns: int, columns: Columns) -> None:
        _STAMP.pack_into(self._data, _STAMP_AT, *divmod(stamp_ns, NS))
        for (layout, place), values in zip(self._places, columns, strict=True):
            layout.pack_into(self._data, place, *values)
        self._publisher.publish(bytes(self._data))
