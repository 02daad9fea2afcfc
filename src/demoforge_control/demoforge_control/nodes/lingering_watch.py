"""Keeps reporting a second publisher until its last messages can no longer arrive."""

import math
from collections.abc import Iterable

from rclpy.node import Node

from demoforge_core.streams.refusal import Refusal
from demoforge_ros.node.rivals import RivalWatch
from demoforge_ros.topics import Topic

# DDS may deliver a message, and forget its publisher, between our taking and our asking.
_LINGER_S = 0.2


class LingeringWatch:
    def __init__(self, node: Node, topics: Iterable[Topic]) -> None:
        self._watch = RivalWatch(node, [topic.name for topic in topics])
        self._fault: Refusal | None = None
        self._seen_s = -math.inf

    def fault(self, now_s: float) -> Refusal | None:
        """Name a topic that has, or just had, several publishers. Take its messages first."""
        was_recent = now_s - self._seen_s <= _LINGER_S
        if fault := self._watch.refusal():
            self._fault, self._seen_s = fault, now_s
            return fault
        # Once more in any case, since a stalled node's queues still hold the rival's messages.
        fault = self._fault
        if not was_recent:
            self._fault = None
        return fault
