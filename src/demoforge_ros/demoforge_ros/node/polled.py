"""Subscriptions that are read in batches, rather than by an executor.

That costs less for each message, and gives the publisher's sequence numbers, by which a missing
message is noticed. The events executor cannot pass those on. Cyclone DDS gives none: there, only
what DDS itself reports as lost can be counted, which leaves out what overflows the reader's queue.
"""

from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from demoforge_ros.messages.qos import message_class, qos_profile
from demoforge_ros.rclpy_internals import BareSubscription
from demoforge_ros.topics import Topic


class Polled:
    def __init__(self, node: Node, topic: Topic, qos: QoSProfile | None = None) -> None:
        self.topic, self.qos = topic, qos or qos_profile(topic)
        self.lost = 0
        """Messages that were published and never taken."""
        self.is_numbered = True
        """False once a message has come without a sequence number."""
        self._class = message_class(topic)
        self._expected: int | None = None
        self._subscription = BareSubscription(node, self._class, topic.name, self.qos)

    def take(self) -> list[tuple[int, bytes]]:
        """Take the waiting messages, as CDR, each with its time of arrival or zero."""
        messages, take, expected = [], self._subscription.take, self._expected
        # A bound, so that a flood cannot keep the caller here for ever.
        for _ in range(self.qos.depth):
            if not (taken := take()):
                break
            data, about = taken
            if (number := about["publication_sequence_number"]) is not None:
                # Two publishers' numbers would be mixed up, and the messages do not say whose.
                if expected and number > expected and self.publishers() == 1:
                    self.lost += number - expected
                expected = number + 1
            else:
                self.is_numbered = False
            messages.append((about["received_timestamp"], data))
        self._expected = expected
        return messages

    def reported_losses(self) -> int:
        """Ask DDS how many messages it has lost on their way, since the last call."""
        return self._subscription.count_new_losses()

    @property
    def is_latched(self) -> bool:
        return bool(self.qos.durability == DurabilityPolicy.TRANSIENT_LOCAL)

    def parse(self, data: bytes) -> Any:
        return deserialize_message(data, self._class)

    def publishers(self) -> int:
        return self._subscription.count_publishers()

    def close(self) -> None:
        self._subscription.close()


class Feed:
    """Another program's stream, from the first of `choices` that it publishes, in its own QoS."""

    def __init__(self, node: Node, choices: Sequence[Topic], depth: int) -> None:
        self.choices = choices
        self.polled: Polled | None = None
        self._node, self._depth = node, depth

    def look(self) -> bool:
        """Subscribe, or change to a better choice. Returns whether it did."""
        for topic in self.choices:
            offers = self._node.get_publishers_info_by_topic(topic.name)
            if offers := [each.qos_profile for each in offers if each.topic_type == topic.type]:
                qos = matching_qos(offers, self._depth)
                if self.polled and (self.polled.topic, self.polled.qos) == (topic, qos):
                    return False
                self.close()
                self.polled = Polled(self._node, topic, qos)
                return True
        return False

    def close(self) -> None:
        if self.polled:
            self.polled.close()
        self.polled = None


def matching_qos(offers: Sequence[QoSProfile], depth: int) -> QoSProfile:
    """Give the strongest QoS that every publisher offers."""
    reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
    latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )
