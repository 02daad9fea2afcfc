"""Reads an MCAP file from its front, so it needs neither the index nor the end.

The library's readers give up at the first fault, and pass a message that is cut short as whole.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import IO

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, Schema, Statistics
from mcap.summary import Summary

from demoforge_record.bags.storage.base import (
    EVERYWHERE,
    MAX_RECORD_BYTES,
    BagError,
    BagRecord,
    Loss,
    StoredTopic,
)

_MAGIC = b"\x89MCAP0\r\n"
_FRAME = struct.Struct("<BQ")
"""A record's opcode and length."""
_MESSAGE = struct.Struct("<HIQQ")
"""Channel, sequence, log time, publish time."""
_FAULTS = (McapError, zstandard.ZstdError, struct.error, RuntimeError, ValueError, OverflowError)
_LATCHED = re.compile(r"durability: (1|transient_local)\b")
ENDS_EARLY = Loss("it ends early", is_cut_off=True)


class McapFile:
    def __init__(self) -> None:
        self.topics: dict[int, StoredTopic] = {}
        self._schemas: dict[int, Schema] = {}

    def prepare(self, path: Path, spare: Path) -> Path:
        return path

    def records(self, path: Path, places: range) -> Iterator[BagRecord | Loss]:
        with path.open("rb") as file:
            if (magic := file.read(len(_MAGIC))) != _MAGIC:
                yield ENDS_EARLY if _MAGIC.startswith(magic) else Loss("it is not MCAP")
                return
            file.seek(max(places.start, len(_MAGIC)))
            count, countable = 0, places == EVERYWHERE
            for place, opcode, body, whole in _frames(file, path.stat().st_size):
                if opcode == Opcode.FOOTER and whole and file.read(len(_MAGIC)) == _MAGIC:
                    return
                try:
                    if opcode == Opcode.STATISTICS and whole and countable:
                        _check_count(body, count)
                    for record in self._open(opcode, body, whole, place):
                        count += 1
                        yield record
                except _FAULTS as error:
                    if countable:
                        self._learn_from_summary(path)
                    countable = False
                    if whole:
                        yield Loss(f"at byte {place}: {str(error) or 'a record is too short'}")
                if file.tell() >= places.stop:
                    return
            yield ENDS_EARLY

    def _open(self, opcode: int, body: bytes, whole: bool, place: int) -> Iterator[BagRecord]:
        if opcode == Opcode.CHUNK:
            data = _unpack(Chunk.read(ReadDataStream(BytesIO(body))), whole)
            for _, inner, content, complete in _frames(BytesIO(data), len(data)):
                if inner == Opcode.CHUNK or not complete:
                    raise ValueError("a chunk is malformed")
                yield from self._open(inner, content, True, place)
        elif opcode == Opcode.MESSAGE and whole:
            channel, _, received_ns, _ = _MESSAGE.unpack_from(body)
            if channel not in self.topics:
                raise ValueError("a message belongs to no topic")
            yield BagRecord(self.topics[channel], received_ns, body[_MESSAGE.size :], place)
        elif opcode == Opcode.SCHEMA and whole:
            schema = Schema.read(ReadDataStream(BytesIO(body)))
            self._schemas.setdefault(schema.id, schema)
        elif opcode == Opcode.CHANNEL and whole:
            self._add_topic(Channel.read(ReadDataStream(BytesIO(body))))

    def _learn_from_summary(self, path: Path) -> None:
        """Read the topics from the summary, since a lost chunk may have introduced one."""
        with suppress(*_FAULTS, OSError, MemoryError):
            if summary := _summary(path):
                self._schemas = summary.schemas | self._schemas
                for channel in summary.channels.values():
                    self._add_topic(channel)

    def _add_topic(self, channel: Channel) -> None:
        type_name = definition = ""
        if schema := self._schemas.get(channel.schema_id):
            type_name = schema.name
            if schema.encoding == "ros1msg":
                type_name = type_name.replace("/", "/msg/")
            if schema.encoding in ("ros1msg", "ros2msg"):
                definition = schema.data.decode()
        topic = StoredTopic(
            channel.topic,
            type_name,
            channel.message_encoding,
            definition,
            channel.metadata.get("topic_type_hash", ""),
            bool(_LATCHED.search(channel.metadata.get("offered_qos_profiles", ""))),
        )
        self.topics.setdefault(channel.id, topic)


def check_end(path: Path) -> None:
    """Raise if a file was not written to its end.

    The summary comes last and is found by its offset, so any short write spoils it.
    """
    try:
        _summary(path)
    except (*_FAULTS, OSError):
        raise BagError(f"{path}: damaged or cut off ({ENDS_EARLY.cause}).") from None


def _summary(path: Path) -> Summary | None:
    with path.open("rb") as file:
        return SeekingReader(file, record_size_limit=path.stat().st_size).get_summary()


def _frames(file: IO[bytes], size: int) -> Iterator[tuple[int, int, bytes, bool]]:
    """Yield each record's place, opcode and body, and whether all of the body is there."""
    while (place := file.tell()) + _FRAME.size <= size:
        opcode, length = _FRAME.unpack(file.read(_FRAME.size))
        # No record has opcode zero. A power cut leaves zeros where the data was to go.
        if not opcode or (length > MAX_RECORD_BYTES and opcode != Opcode.ATTACHMENT):
            return
        if opcode == Opcode.ATTACHMENT:
            file.seek(min(file.tell() + length, size))
            continue
        body = file.read(min(length, size - file.tell()))
        yield place, opcode, body, len(body) == length


def _unpack(chunk: Chunk, whole: bool) -> bytes:
    """Decompress a chunk, or as much of it as is there."""
    size = chunk.uncompressed_size
    if size > MAX_RECORD_BYTES:
        raise ValueError(f"a chunk is larger than the limit of {MAX_RECORD_BYTES >> 30} GiB")
    if chunk.compression == "zstd":
        reader = zstandard.ZstdDecompressor().stream_reader(chunk.data, read_across_frames=True)
        data = reader.read(size)
    elif chunk.compression == "lz4":
        data = lz4.frame.LZ4FrameDecompressor().decompress(chunk.data, size)
    elif chunk.compression:
        raise ValueError(f"the compression {chunk.compression!r} is not supported")
    else:
        data = chunk.data
    if whole and (len(data) != size or chunk.uncompressed_crc not in (0, zlib.crc32(data))):
        raise ValueError("a chunk does not have its own size or checksum")
    return data


def _check_count(statistics: bytes, count: int) -> None:
    declared = Statistics.read(ReadDataStream(BytesIO(statistics))).message_count
    if declared != count:
        raise ValueError(f"it declares {declared} messages and has {count}")
