"""Reads a rosbag2 folder of MCAP files. It needs no ROS: each file holds its own schemas."""

import os
import re
import struct
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import yaml
from mcap.exceptions import EndOfFile, McapError
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.records import Channel, Schema
from mcap_ros2._vendor.rosidl_adapter.parser import InvalidSpecification, InvalidValue
from mcap_ros2.decoder import DecoderFactory
from zstandard import ZstdError

from demoforge_core.errors import DemoforgeError

METADATA = "metadata.yaml"

# The libraries have no common error: each layer fails in its own way on damaged bytes.
_DAMAGE = (
    McapError,
    InvalidSpecification,
    InvalidValue,
    ZstdError,
    struct.error,
    LookupError,
    MemoryError,
    OverflowError,
    RuntimeError,
    ValueError,
)


class BagError(DemoforgeError):
    """A bag is missing, or cannot be read to its end."""


@dataclass(frozen=True, slots=True)
class BagMessage:
    topic: str
    """As stored: with its namespace."""
    type: str
    received_ns: int
    message: Any
    """It has the fields of the ROS message, with lists for arrays."""


def read_bag(folder: Path, topics: Collection[str] | None = None) -> Iterator[BagMessage]:
    """The messages of `topics`, or all, in the order written. It holds one chunk at a time."""
    for path in _mcap_files(folder):
        with _opened(path) as file:
            # Schema and channel numbers mean nothing outside their file.
            factory = DecoderFactory()
            decoders: dict[int, Callable[[bytes], Any]] = {}
            for schema, channel, record in _stream(file).iter_messages(log_time_order=False):
                if topics is not None and channel.topic not in topics:
                    continue
                if channel.id not in decoders:
                    decoders[channel.id] = _decoder(path, factory, schema, channel)
                message = decoders[channel.id](record.data)
                yield BagMessage(channel.topic, _type(schema), record.log_time, message)


def bag_topics(folder: Path) -> dict[str, str]:
    """The type of each topic, by name."""
    types = {}
    for path in _mcap_files(folder):
        with _opened(path) as file:
            summary = SeekingReader(file, record_size_limit=_size(file)).get_summary()
            if summary and summary.channels:
                for channel in summary.channels.values():
                    types[channel.topic] = _type(summary.schemas.get(channel.schema_id))
            else:
                file.seek(0)
                for schema, channel, _ in _stream(file).iter_messages(log_time_order=False):
                    types[channel.topic] = _type(schema)
    return types


def _mcap_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise BagError(f"{folder}: no such bag folder.")
    found = {path.name for path in folder.glob("*.mcap")}
    # A listed file that is gone must be an error, not a shorter bag.
    names = found | {name for name in _listed_files(folder / METADATA) if name.endswith(".mcap")}
    if not names:
        raise BagError(f"{folder}: holds no .mcap file. Record with: ros2 bag record -s mcap")
    return [folder / name for name in sorted(names, key=_split_order)]


def _listed_files(metadata: Path) -> list[str]:
    try:
        information = yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"]
        return [Path(path).name for path in information["relative_file_paths"]]
    except FileNotFoundError:
        return []
    except OSError as error:
        raise BagError(f"{metadata}: {error.strerror}.") from None
    except (yaml.YAMLError, KeyError, TypeError, ValueError, RecursionError):
        raise BagError(f"{metadata}: damaged. Remove it: the bag reads without it.") from None


def _split_order(name: str) -> str:
    """So that bag_10.mcap follows bag_9.mcap."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise BagError(f"{path}: cannot be read ({error.strerror}).") from None
    except _DAMAGE as error:
        detail = "it ends early" if isinstance(error, EndOfFile) else str(error) or repr(error)
        raise BagError(f"{path}: damaged or cut off ({detail}).") from None


def _size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def _stream(file: BinaryIO) -> NonSeekingReader:
    return NonSeekingReader(file, validate_crcs=True, record_size_limit=_size(file))


def _type(schema: Schema | None) -> str:
    return schema.name if schema else ""


def _decoder(
    path: Path, factory: DecoderFactory, schema: Schema | None, channel: Channel
) -> Callable[[bytes], Any]:
    if decoder := factory.decoder_for(channel.message_encoding, schema):
        return decoder
    raise BagError(
        f"{path}: {channel.topic} is not CDR with a .msg definition, so it cannot be decoded. "
        "Record it where its message package is installed."
    )
