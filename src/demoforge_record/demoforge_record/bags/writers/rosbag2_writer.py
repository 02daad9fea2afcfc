"""Writes a bag with rosbag2_py, which comes with a ROS 2 install and has no wheel."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from demoforge_core.errors import DemoforgeError
from demoforge_record.bags.definitions import message_definition
from demoforge_record.bags.listing import list_bag
from demoforge_record.bags.storage.base import BagError
from demoforge_record.bags.storage.mcap_file import check_end
from demoforge_record.bags.writers.base import BagTopic, RawMessage

# rosbag2 cannot be told to flush, so a chunk is made about as small as a second's messages.
_STORAGE = {"compression": "Zstd", "chunkSize": 512 * 1024, "noChunkCRC": False}
_RESERVE_BYTES = 8 * 1024 * 1024


class Rosbag2Writer:
    """Writes with rosbag2, and stops short of a full disk: rosbag2 reports no failed write."""

    @staticmethod
    def check_installed() -> None:
        try:
            import rosbag2_py
        except ImportError as error:
            raise DemoforgeError(
                f"writer 'rosbag2' needs rosbag2_py ({error}). "
                "Install ros-jazzy-rosbag2 and source its setup.bash, or use writer:=mcap."
            ) from None
        if "mcap" not in rosbag2_py.get_registered_writers():
            raise DemoforgeError(
                "writer 'rosbag2' needs its MCAP plugin. "
                "Install ros-jazzy-rosbag2-storage-mcap, or use writer:=mcap."
            )

    def __init__(self, folder: Path) -> None:
        import rosbag2_py

        self._folder = folder
        self._topics: set[str] = set()
        self._writer = rosbag2_py.SequentialWriter()
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as config, _as_os_error():
            yaml.safe_dump(_STORAGE, config)
            config.flush()
            storage = rosbag2_py.StorageOptions(str(folder), "mcap", storage_config_uri=config.name)
            self._writer.open(storage, rosbag2_py.ConverterOptions("cdr", "cdr"))

    def write(self, messages: Iterable[RawMessage]) -> None:
        if shutil.disk_usage(self._folder).free < _RESERVE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        with _as_os_error():
            for topic, received_ns, data in messages:
                if topic.name not in self._topics:
                    self._add_topic(topic)
                self._writer.write(topic.name, data, received_ns)

    def flush(self) -> None:
        """Do nothing, since rosbag2 writes each chunk only when it is full."""

    def close(self) -> None:
        with _as_os_error():
            self._writer.close()
            for path in list_bag(self._folder).files:
                check_end(path)

    def abandon(self) -> None:
        with suppress(RuntimeError):
            self._writer.close()

    def _add_topic(self, topic: BagTopic) -> None:
        import rosbag2_py

        qos = rosbag2_py._storage.QoS(topic.depth).reliable()
        metadata = rosbag2_py.TopicMetadata(
            id=len(self._topics),
            name=topic.name,
            type=topic.type,
            serialization_format="cdr",
            offered_qos_profiles=[qos.transient_local() if topic.latched else qos],
            type_description_hash=message_definition(topic.type).type_hash,
        )
        self._writer.create_topic(metadata)
        self._topics.add(topic.name)


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, BagError) as error:
        raise OSError(errno.EIO, str(error)) from None
