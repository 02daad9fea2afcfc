"""What a bag writer is given, and what it must do."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from demoforge_record.bags.definitions import Definition


@dataclass(frozen=True)
class BagTopic:
    name: str
    """With its namespace."""
    type: str
    latched: bool = False
    depth: int = 10
    definition: Definition | None = None
    """By default, the installed one."""


RawMessage = tuple[BagTopic, int, bytes]
"""A topic, the time of arrival in nanoseconds, and CDR. A tuple is the cheapest thing to make."""


class BagWriter(Protocol):
    """Writes one rosbag2 folder. Trouble with the disk is an OSError."""

    @staticmethod
    def check_installed() -> None:
        """Raise a DemoforgeError if this writer cannot work here."""

    def __init__(self, folder: Path) -> None:
        """Create `folder`, which must not exist."""

    def write(self, messages: Iterable[RawMessage]) -> None:
        """Append messages. A topic joins the bag with its first message."""

    def flush(self) -> None:
        """Put on disk as much of what was written as the format allows."""

    def close(self) -> None:
        """Complete the bag."""

    def abandon(self) -> None:
        """Close the files after a failure. It never raises."""
