"""Reads a ROS 1 bag, in the order of time. A message's time is its place."""

import struct
import weakref
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from demoforge_record.bags.storage.base import ROS1, BagRecord, Loss, StoredTopic


class Ros1File:
    def __init__(self) -> None:
        self.topics: dict[int, StoredTopic] = {}
        self._reader: Any = None
        self._indexes: dict[int, list[Any]] = {}

    def prepare(self, path: Path, spare: Path) -> Path:
        return path

    def records(self, path: Path, places: range) -> Iterator[BagRecord | Loss]:
        from rosbags.rosbag1 import ReaderError

        # Damaged bytes also fail in the library's assertions, and in its decompressors.
        faults = (ReaderError, AssertionError, LookupError, RuntimeError, ValueError, struct.error)
        try:
            reader = self._reader or self._open(path)
            # The library would otherwise walk from the first message each time.
            reader.indexes = {
                number: index[
                    bisect_left(index, (places.start,)) : bisect_left(index, (places.stop,))
                ]
                for number, index in self._indexes.items()
            }
            for connection, received_ns, data in reader.messages():
                yield BagRecord(self.topics[connection.id], received_ns, data, received_ns)
        except faults as error:
            yield Loss(f"{str(error).rstrip('.') or 'a record is malformed'}; try `rosbag reindex`")

    def _open(self, path: Path) -> Any:
        from rosbags.rosbag1 import Reader

        reader = Reader(path)
        reader.open()
        weakref.finalize(self, reader.close)
        self._reader, self._indexes = reader, reader.indexes
        for each in reader.connections:
            name = "/" + each.topic.lstrip("/")
            self.topics[each.id] = StoredTopic(name, each.msgtype, ROS1, each.msgdef.data)
        return reader
