"""Writes a bag with the mcap library, and beside it the metadata.yaml that `ros2 bag` needs."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml
from mcap.writer import CompressionType, Writer

from demoforge_record.bags.definitions import Definition, message_definition
from demoforge_record.bags.listing import METADATA
from demoforge_record.bags.writers.base import BagTopic, RawMessage

# rmw's numbers, which are what version 8 of the metadata stores.
_KEEP_LAST = _RELIABLE = _AUTOMATIC = _TRANSIENT_LOCAL = 1
_VOLATILE = 2
# Each chunk's index stays in memory until the end, so a flush should be what ends one.
_CHUNK_BYTES = 16 * 2**20


@dataclass(slots=True)
class _Channel:
    topic: BagTopic
    id: int
    count: int = 0


class McapWriter:
    @staticmethod
    def check_installed() -> None:
        """Do nothing, since it needs only what demoforge itself does."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._path = folder / f"{folder.name}_0.mcap"
        self._file = self._path.open("xb")
        self._mcap = Writer(self._file, _CHUNK_BYTES, compression=CompressionType.ZSTD)
        self._mcap.start(profile="ros2")
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, _Channel] = {}
        self._span: tuple[int, ...] = ()

    def write(self, messages: Iterable[RawMessage]) -> None:
        times = list(self._span)
        for topic, received_ns, data in messages:
            channel = self._channels.get(topic.name) or self._add_channel(topic)
            self._mcap.add_message(channel.id, received_ns, data, received_ns)
            channel.count += 1
            times.append(received_ns)
        if times:
            self._span = (min(times), max(times))

    def flush(self) -> None:
        self._mcap.flush()  # type: ignore[no-untyped-call]
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._mcap.finish()  # type: ignore[no-untyped-call]
        self._file.close()
        metadata = {"rosbag2_bagfile_information": self._information()}
        self._path.with_name(METADATA).write_text(yaml.safe_dump(metadata, sort_keys=False))

    def abandon(self) -> None:
        with suppress(OSError):
            self._file.close()

    def _add_channel(self, topic: BagTopic) -> _Channel:
        definition = _definition(topic)
        if topic.type not in self._schemas:
            text = definition.text.encode()
            self._schemas[topic.type] = self._mcap.register_schema(topic.type, "ros2msg", text)
        metadata = {"offered_qos_profiles": _qos(topic), "topic_type_hash": definition.type_hash}
        number = self._mcap.register_channel(topic.name, "cdr", self._schemas[topic.type], metadata)
        self._channels[topic.name] = _Channel(topic, number)
        return self._channels[topic.name]

    def _information(self) -> dict[str, object]:
        return {
            # Version 9 stores QoS profiles as a list, and the wrong form for a version is fatal.
            "version": 8,
            "storage_identifier": "mcap",
            **self._extent(),
            "topics_with_message_count": [
                {"topic_metadata": _topic_metadata(channel.topic), "message_count": channel.count}
                for channel in self._channels.values()
            ],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._path.name],
            "files": [{"path": self._path.name, **self._extent()}],
            "custom_data": None,
            "ros_distro": os.environ.get("ROS_DISTRO", "jazzy"),
        }

    def _extent(self) -> dict[str, object]:
        first_ns, last_ns = self._span or (0, 0)
        return {
            "duration": {"nanoseconds": last_ns - first_ns},
            "starting_time": {"nanoseconds_since_epoch": first_ns},
            "message_count": sum(channel.count for channel in self._channels.values()),
        }


def _definition(topic: BagTopic) -> Definition:
    return topic.definition or message_definition(topic.type)


def _topic_metadata(topic: BagTopic) -> dict[str, str]:
    return {
        "name": topic.name,
        "type": topic.type,
        "serialization_format": "cdr",
        "offered_qos_profiles": _qos(topic),
        "type_description_hash": _definition(topic).type_hash,
    }


def _qos(topic: BagTopic) -> str:
    profile = {
        "history": _KEEP_LAST,
        "depth": topic.depth,
        "reliability": _RELIABLE,
        "durability": _TRANSIENT_LOCAL if topic.latched else _VOLATILE,
        "deadline": {"sec": 0, "nsec": 0},
        "lifespan": {"sec": 0, "nsec": 0},
        "liveliness": _AUTOMATIC,
        "liveliness_lease_duration": {"sec": 0, "nsec": 0},
        "avoid_ros_namespace_conventions": False,
    }
    return yaml.safe_dump([profile], sort_keys=False)
