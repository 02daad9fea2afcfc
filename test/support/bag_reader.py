"""Reads a rosbag2 bag from front to back, and stops at any damage. It needs no ROS."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from demoforge_record.bags.decoding import UndecodableError, decode
from demoforge_record.bags.files import BagFile, ScratchFolder
from demoforge_record.bags.listing import list_bag
from demoforge_record.bags.storage.base import BagError, BagRecord, Loss

__all__ = ["BagError", "BagMessage", "bag_topics", "read_bag"]


@dataclass(frozen=True, slots=True)
class BagMessage:
    topic: str
    """As stored: with its namespace."""
    type: str
    received_ns: int
    message: Any
    """It has the fields of the ROS message, with lists for arrays."""


def read_bag(folder: Path, topics: Collection[str] | None = None) -> Iterator[BagMessage]:
    """Yield the messages of `topics`, or all, in the order written, a chunk at a time."""
    for file in _files(folder):
        for record in _whole(file):
            topic = record.topic
            if topics is None or topic.name in topics:
                try:
                    message = decode(record)
                except UndecodableError as error:
                    raise BagError(f"{file.path}: {topic.name} is unreadable: {error}.") from None
                yield BagMessage(topic.name, topic.type, record.received_ns, message)


def bag_topics(folder: Path) -> dict[str, str]:
    """Give the type of each topic, by name."""
    types: dict[str, str] = {}
    for file in _files(folder):
        for _ in _whole(file):
            pass
        types |= {topic.name: topic.type for topic in file.storage.topics.values()}
    return types


def _files(folder: Path) -> list[BagFile]:
    listing, scratch = list_bag(folder), ScratchFolder()
    if listing.fault:
        raise BagError(listing.fault)
    return [BagFile(path, scratch) for path in listing.files]


def _whole(file: BagFile) -> Iterator[BagRecord]:
    for item in file.records():
        if isinstance(item, Loss):
            raise BagError(f"{file.path}: damaged or cut off ({item.cause}).")
        yield item
