"""Tells a new node whether what it publishes from now on will reach the recorder."""

import time
from collections.abc import Iterable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy

from demoforge_ros import topics
from demoforge_ros.node.rivals import publishing_nodes

# Fast DDS announces each process every 3 s, so only after that is "no recorder" an answer.
_DISCOVERY_S = 3.5


class RecorderWatch:
    """A reliable publisher keeps each message for the subscribers that it has matched, and for no
    others. The recorder may find a new node seconds later than the controller does.
    """

    def __init__(self, node: Node, publishers: Iterable[Any]) -> None:
        self._node, self._publishers = node, list(publishers)
        self._start = node.resolve_service_name(topics.START)
        self._events = node.resolve_topic_name(topics.TAKE_EVENTS.name)
        self._discovered_at_s = time.monotonic() + _DISCOVERY_S

    def misses_nothing(self) -> bool:
        """Tell whether the recorder is matched to every publisher, or the rig has no recorder."""
        if not self._node.count_services(self._start):
            return time.monotonic() > self._discovered_at_s
        recorders = set(publishing_nodes(self._node, self._events))
        return all(self._reaches(publisher, recorders) for publisher in self._publishers)

    def _reaches(self, publisher: Any, recorders: set[str]) -> bool:
        # DDS lists a subscriber before it matches it, and tells only how many it has matched.
        subscribers = [
            f"{each.node_namespace.rstrip('/')}/{each.node_name}"
            for each in self._node.get_subscriptions_info_by_topic(publisher.topic_name)
            if each.qos_profile.durability != DurabilityPolicy.TRANSIENT_LOCAL
        ]
        all_matched = publisher.get_subscription_count() >= len(subscribers)
        return all_matched and not recorders.isdisjoint(subscribers)
