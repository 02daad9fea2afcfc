"""The ways to write a bag. Both give MCAP files that `ros2 bag` opens."""

from demoforge_core.errors import lookup
from demoforge_record.bags.writers.base import BagTopic, BagWriter, RawMessage
from demoforge_record.bags.writers.mcap_writer import McapWriter
from demoforge_record.bags.writers.rosbag2_writer import Rosbag2Writer

__all__ = ["WRITERS", "BagTopic", "BagWriter", "RawMessage", "find_writer"]

WRITERS: dict[str, type[BagWriter]] = {"mcap": McapWriter, "rosbag2": Rosbag2Writer}


def find_writer(name: str) -> type[BagWriter]:
    """Find the writer of that name, and check that it can work here."""
    writer = lookup("writer", name, WRITERS)
    writer.check_installed()
    return writer
