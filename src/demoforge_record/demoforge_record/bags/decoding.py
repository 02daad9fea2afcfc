"""A stored message's bytes become its fields. It needs no ROS."""

import re
import struct
from collections.abc import Callable
from contextlib import redirect_stderr, suppress
from functools import lru_cache
from io import StringIO
from typing import Any

import zstandard
from mcap.exceptions import McapError
from mcap.records import Schema
from mcap_ros2._vendor.rosidl_adapter.parser import InvalidSpecification, InvalidValue
from mcap_ros2.decoder import DecoderFactory

from demoforge_core.errors import DemoforgeError
from demoforge_record.bags.definitions import message_definition
from demoforge_record.bags.storage.base import MAX_RECORD_BYTES, ROS1, BagRecord, StoredTopic

# The libraries have no common error: each layer fails in its own way on damaged bytes.
_FAULTS = (
    McapError,
    InvalidSpecification,
    InvalidValue,
    zstandard.ZstdError,
    struct.error,
    AssertionError,
    LookupError,
    NameError,
    OverflowError,
    RuntimeError,
    TypeError,
    ValueError,
)


class UndecodableError(DemoforgeError):
    """A message cannot be decoded. Its text is a clause that names no bag or topic."""


def decode(record: BagRecord) -> Any:
    """Decode a record into its message's fields, with lists for arrays and bytes for uint8."""
    try:
        decoder, data = _decoder(record.topic), record.data
        if decoder is None:
            raise UndecodableError(
                f"the bag has no usable .msg definition of {record.topic.type or 'its type'} "
                "in CDR (source a ROS 2 workspace that has the type)"
            )
        return decoder(_unpack(data) if is_compressed(data) else data)
    except _FAULTS:
        raise UndecodableError(f"it is not a valid {record.topic.type}") from None


def plain_bytes(record: BagRecord) -> bytes:
    """Give a record's bytes as ROS 2 publishes them, without compression."""
    if record.topic.serialization != "cdr":
        raise UndecodableError(f"{record.topic.name} does not hold ROS 2's messages")
    try:
        return _unpack(record.data) if is_compressed(record.data) else record.data
    except zstandard.ZstdError:
        raise UndecodableError(f"a message on {record.topic.name} cannot be unpacked") from None


def is_compressed(data: bytes) -> bool:
    """Whether a message is compressed. CDR starts with a zero, so a bag need not say."""
    return data.startswith(zstandard.FRAME_HEADER)


def _unpack(data: bytes) -> bytes:
    if zstandard.frame_content_size(data) > MAX_RECORD_BYTES:
        raise UndecodableError(f"it is larger than the limit of {MAX_RECORD_BYTES >> 30} GiB")
    return zstandard.decompress(data, MAX_RECORD_BYTES)


@lru_cache(maxsize=1024)
def _decoder(topic: StoredTopic) -> Callable[[bytes], Any] | None:
    if topic.serialization == ROS1:
        return _ros1_decoder(topic)
    text = topic.definition or _known_definition(topic.type)
    schema = Schema(id=1, name=topic.type, encoding="ros2msg", data=text.encode())
    # The parser prints what it cannot parse, such as the definition of a service's events.
    with suppress(*_FAULTS), redirect_stderr(StringIO()):
        return DecoderFactory().decoder_for(topic.serialization, schema) if text else None
    return None


def _ros1_decoder(topic: StoredTopic) -> Callable[[bytes], Any] | None:
    from demoforge_record.bags.ros1_types import as_ros2

    with suppress(*_FAULTS):
        definition, to_cdr = as_ros2(topic.type, topic.definition)
        if from_cdr := _decoder(StoredTopic(topic.name, topic.type, "cdr", definition)):
            return lambda data: from_cdr(to_cdr(data))
    return None


def _known_definition(type_name: str) -> str:
    """SQLite bags have held definitions only since Iron, so one without is likeliest Humble's."""
    from rosbags.typesys import Stores, get_typestore

    if type_name in (store := get_typestore(Stores.ROS2_HUMBLE)).fielddefs:
        return store.generate_msgdef(type_name, ros_version=2)[0]
    with suppress(DemoforgeError, OSError):
        if re.fullmatch(r"\w+/msg/\w+", type_name):
            return message_definition(type_name).text
    return ""
