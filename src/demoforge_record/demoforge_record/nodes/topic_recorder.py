"""Records any topics into one bag, as raw bytes, where `ros2 bag record` is absent."""

import re
import sys
import time
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.qos import DurabilityPolicy

from demoforge_core.errors import DemoforgeError
from demoforge_record.bags.definitions import message_definition
from demoforge_record.bags.session import UNRECORDED
from demoforge_record.bags.writers import BagTopic, RawMessage
from demoforge_record.bags.writers.mcap_writer import McapWriter
from demoforge_record.recorder.disk import DiskQueue
from demoforge_ros.messages.qos import message_class
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.polled import matching_qos
from demoforge_ros.node.spin import run
from demoforge_ros.topics import Topic

_TICK_S = 0.1
_FLUSH_TICKS = 5
# The bag's appearance says that it is recording, so that waits for discovery, but not for ever.
_DISCOVERY_TICKS = 20
_DEPTH = 1000


class TopicRecorder(RigNode):
    def __init__(self, folder: Path, wanted: Collection[str]) -> None:
        """Record the `wanted` topics, or with none, every one that is not hidden."""
        super().__init__("topic_recorder")
        self._folder, self._wanted = folder, set(wanted)
        self._subscribed: dict[str, Any] = {}
        self._unusable: set[str] = set()
        self._arrived: list[RawMessage] = []
        self._heard: set[str] = set()
        self._disk = DiskQueue()
        self._writer: McapWriter | None = None
        self._ticks = 0
        self.every(_TICK_S, self._tick)

    def health(self) -> Health:
        if silent := sorted(self._wanted - self._heard):
            return Health.waiting("a first message", ", ".join(silent))
        return Health(f"recording {len(self._subscribed)} topic(s)")

    def close(self, hurried: Callable[[], bool]) -> None:
        if self.exit_status is None and (writer := self._write()):
            self._disk.submit(writer.close, self._on_fault)
        self._disk.poll(wait=True)

    def _tick(self) -> None:
        self._ticks += 1
        self._discover()
        self._heard.update(topic.name for topic, _, _ in self._arrived)
        flowing = bool(self._wanted) and self._wanted <= self._heard
        begun = self._writer or flowing or self._ticks >= _DISCOVERY_TICKS
        if begun and (writer := self._write()) and self._ticks % _FLUSH_TICKS == 0:
            self._disk.submit(writer.flush, self._on_fault)
        self._disk.poll()

    def _write(self) -> McapWriter | None:
        if self._writer is None:
            try:
                self._folder.parent.mkdir(parents=True, exist_ok=True)
                self._writer = McapWriter(self._folder)
            except OSError as error:
                self._on_fault(error)
                return None
        messages, self._arrived = self._arrived, []
        self._disk.submit(partial(self._writer.write, messages), self._on_fault)
        return self._writer

    def _on_fault(self, error: OSError) -> None:
        if not self.exit_status:
            self.get_logger().error(f"{self._folder}: not written ({error.strerror}).")
        self.exit_status = 1

    def _discover(self) -> None:
        for name, (kind, *_) in self.get_topic_names_and_types():
            hidden = "/_" in name or re.search(UNRECORDED, name)
            if name in self._unusable or (name not in self._wanted if self._wanted else hidden):
                continue
            # Asking for every topic's publishers is dear, so a known one's are seen once a second.
            if name in self._subscribed and self._ticks % round(1 / _TICK_S):
                continue
            if offers := [each.qos_profile for each in self.get_publishers_info_by_topic(name)]:
                self._subscribe(name, kind, offers)

    def _subscribe(self, name: str, kind: str, offers: list[Any]) -> None:
        """Subscribe with the strongest QoS that every publisher so far has offered."""
        earlier = self._subscribed.get(name)
        offers += [earlier.qos_profile] if earlier else []
        qos = matching_qos(offers, _DEPTH)
        latched = qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
        if earlier and earlier.qos_profile == qos:
            return
        try:
            message_definition(kind)
            message = message_class(Topic(name, kind))
        except (DemoforgeError, ImportError, AttributeError, ValueError):
            self._unusable.add(name)
            self.get_logger().error(f"not recording {name}: source the workspace that has {kind}")
            return
        if earlier:
            self.destroy_subscription(earlier)
        topic = BagTopic(name, kind, latched, _DEPTH if latched else BagTopic.depth)

        def receive(data: bytes) -> None:
            self._arrived.append((topic, time.time_ns(), data))

        self._subscribed[name] = self.create_subscription(message, name, receive, qos, raw=True)
        self.get_logger().info(f"subscribed to {name}")


if __name__ == "__main__":
    run(lambda: TopicRecorder(Path(sys.argv[1]), sys.argv[2:]))
