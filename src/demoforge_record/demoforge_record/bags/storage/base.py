"""What each of the file formats of bags yields."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from demoforge_core.errors import DemoforgeError

MAX_RECORD_BYTES = 2**30
"""Of one message or chunk, unpacked."""
EVERYWHERE = range(-(2**63), 2**63 - 1)
ROS1 = "ros1"
"""The serialization of ROS 1's messages. ROS 2's is `cdr`."""


class BagError(DemoforgeError):
    """A bag is missing, or cannot be read to its end."""


@dataclass(frozen=True)
class StoredTopic:
    name: str
    """With its namespace."""
    type: str
    serialization: str
    definition: str
    """The text of its .msg files, or nothing if the bag does not have them."""
    type_hash: str = ""
    latched: bool = False


class BagRecord(NamedTuple):
    topic: StoredTopic
    received_ns: int
    data: bytes
    place: int
    """Where reading can begin again to get it. Neighbours may have the same."""


class Loss(NamedTuple):
    """Stands where messages are missing."""

    cause: str
    is_cut_off: bool = False
    """Whether the file merely ends early, with all before that point whole."""


class Storage(Protocol):
    """The reader of one file."""

    topics: dict[int, StoredTopic]
    """Those that reading has met, with or without messages."""

    def prepare(self, path: Path, spare: Path) -> Path:
        """Choose the file to read: `path`, which never changes, or a mended copy at `spare`."""

    def records(self, path: Path, places: range) -> Iterator[BagRecord | Loss]:
        """Yield records and losses in the order written. Read EVERYWHERE before any part."""
