"""The file formats of bags."""

from collections.abc import Callable

from demoforge_record.bags.storage.base import Storage
from demoforge_record.bags.storage.mcap_file import McapFile
from demoforge_record.bags.storage.ros1_file import Ros1File
from demoforge_record.bags.storage.sqlite_file import SqliteFile

ROS1_SUFFIX = ".bag"
STORAGES: dict[str, Callable[[], Storage]] = {
    ".mcap": McapFile,
    ".db3": SqliteFile,
    ROS1_SUFFIX: Ros1File,
}
"""By suffix."""
