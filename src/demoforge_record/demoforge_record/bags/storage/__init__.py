"""rosbag2's file formats."""

from collections.abc import Callable

from demoforge_record.bags.storage.base import Storage
from demoforge_record.bags.storage.mcap_file import McapFile
from demoforge_record.bags.storage.sqlite_file import SqliteFile

STORAGES: dict[str, Callable[[], Storage]] = {".mcap": McapFile, ".db3": SqliteFile}
"""By suffix."""
