"""Publishes a stream of messages that differ only in their stamps and numbers.

Building a message and converting it, names and all, costs nearly as much as sending it. So one is
serialised, and the numbers of the rest are written into its bytes.
"""

import struct
from collections.abc import Sequence
from typing import Any

from demoforge_core.streams.samples import NS, VectorSample
from demoforge_ros.messages.cdr import CdrWriter
from demoforge_ros.messages.encode import Columns

_STAMP = struct.Struct("<iI")
_STAMP_AT = 4
_JOINT_COLUMNS = 3


class RawPublisher:
    def __init__(self, publisher: Any, frame: str) -> None:
        self._publisher, self._frame = publisher, frame
        self._shape: object = None
        self._data = bytearray()
        self._places: list[tuple[struct.Struct, int]] = []

    def joints(self, stamp_ns: int, names: Sequence[str], columns: Columns) -> None:
        """Publish a JointState. `columns` are its positions, then any velocities and efforts."""
        counts = [len(column) for column in columns]
        if (names, counts) != self._shape:
            writer = self._begin((names, counts))
            writer.strings(names)
            for count in counts:
                writer.length(count)
                self._places.append((struct.Struct(f"<{count}d"), writer.doubles(count)))
            for _ in range(_JOINT_COLUMNS - len(counts)):
                writer.length(0)
        self._send(stamp_ns, columns)

    def vector(self, sample: VectorSample) -> None:
        """Publish a PoseStamped or a WrenchStamped: a header, and then the values."""
        count = len(sample.values)
        if count != self._shape:
            writer = self._begin(count)
            self._places.append((struct.Struct(f"<{count}d"), writer.doubles(count)))
        self._send(sample.stamp_ns, [sample.values.tolist()])

    def _begin(self, shape: object) -> CdrWriter:
        writer = CdrWriter()
        writer.header(self._frame)
        self._shape, self._data, self._places = shape, writer.data, []
        return writer

    def _send(self, stamp_ns: int, columns: Columns) -> None:
        _STAMP.pack_into(self._data, _STAMP_AT, *divmod(stamp_ns, NS))
        for (layout, place), values in zip(self._places, columns, strict=True):
            layout.pack_into(self._data, place, *values)
        self._publisher.publish(bytes(self._data))
