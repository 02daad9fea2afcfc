"""Publishes a bag at its own pace, where `ros2 bag play` is absent or cannot do the job."""

import argparse
import re
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.samples import NS
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.decoding import plain_bytes
from demoforge_record.bags.definitions import message_definition
from demoforge_record.bags.storage.base import BagRecord
from demoforge_record.playback.latching import latched_topics
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.spin import run
from demoforge_ros.topics import Delivery, Topic

Steps = Iterator[None]
"""Work that yields whenever it has to wait, and goes on at the node's next tick."""

_TICK_S = 0.002
_BURST_S = 0.05
_DISCOVERY_S = 3.0
_SETTLE_S = 0.5


class BagPlayer(RigNode):
    """Publishes the named topics of a bag, at `rate` times their recorded pace."""

    def __init__(self, bag: Bag, names: Collection[str], rate: float, loop: bool) -> None:
        super().__init__("bag_player")
        self._bag, self._rate, self._loop = bag, rate, loop
        self._publishers_by_topic: dict[str, Any] = {}
        self._state = "waiting for subscribers"
        self._began_s = 0.0
        latched = latched_topics(bag)
        for name in sorted(bag.counts.keys() & names):
            self._offer(name, Delivery.HISTORY if name in latched else Delivery.STREAM)
        if not self._publishers_by_topic:
            raise DemoforgeError(f"{bag.path} holds no message that can be published.")
        for damage in bag.damage:
            self.get_logger().warning(str(damage))
        self._read = set(self._publishers_by_topic)
        self._steps = self._play()
        self.every(_TICK_S, self._tick)

    def health(self) -> Health:
        return Health(self._state)

    def close(self, hurried: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _DISCOVERY_S
        for publisher in self._publishers_by_topic.values():
            publisher.wait_for_all_acked(Duration(seconds=max(deadline - time.monotonic(), 0)))

    def _tick(self) -> None:
        try:
            next(self._steps, None)
        except DemoforgeError as error:
            # Left to the executor, it would come with a traceback.
            self.get_logger().error(str(error))
            self.exit_status = 1

    def _offer(self, name: str, delivery: Delivery) -> None:
        kind = self._bag.types[name]
        try:
            # A bag must not be able to name just any module for us to import.
            message_definition(kind if re.fullmatch(r"\w+/msg/\w+", kind) else "")
            self._publishers_by_topic[name] = self.publisher(Topic(name, kind, delivery))
        except InvalidTopicNameException:
            self.get_logger().warning(f"not playing {name!r}: it is not a topic's name")
        except (DemoforgeError, ImportError, AttributeError):
            self.get_logger().warning(f"not playing {name!r}: its type {kind!r} is not installed")

    def _play(self) -> Steps:
        deadline = time.monotonic() + _DISCOVERY_S
        while time.monotonic() < deadline and not self._is_heard():
            yield
        yield from _pause(_SETTLE_S)
        self._state = f"playing {len(self._publishers_by_topic)} topic(s)"
        while True:
            yield from self._play_once()
            if not self._loop:
                break
            yield
        self.exit_status = 0

    def _is_heard(self) -> bool:
        return any(
            publisher.get_subscription_count() for publisher in self._publishers_by_topic.values()
        )

    def _play_once(self) -> Steps:
        self._began_s = yielded_s = time.monotonic()
        first_ns = None
        for record in self._bag.records(self._read):
            if first_ns is None:
                first_ns = max(record.received_ns, self._bag.first_ns)
            due_s = (record.received_ns - first_ns) / NS / self._rate
            # Even when it is behind, it must hear a signal.
            while (
                now_s := time.monotonic()
            ) < self._began_s + due_s or now_s > yielded_s + _BURST_S:
                yield
                yielded_s = time.monotonic()
            yield from self._act(record)

    def _act(self, record: BagRecord) -> Steps:
        self._publishers_by_topic[record.topic.name].publish(plain_bytes(record))
        yield from ()


def _pause(seconds: float) -> Steps:
    until_s = time.monotonic() + seconds
    while time.monotonic() < until_s:
        yield


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("bag", type=Path)
    parser.add_argument("--rate", type=float, default=1.0)
    parser.add_argument("--loop", action="store_true")
    parser.add_argument("--topics", nargs="+")
    return parser.parse_args()


def _make() -> BagPlayer:
    given = parse_arguments()
    bag = Bag(given.bag)
    return BagPlayer(bag, given.topics or bag.types, given.rate, given.loop)


if __name__ == "__main__":
    run(_make)
