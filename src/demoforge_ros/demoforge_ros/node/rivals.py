"""Notices a second publisher on a topic that must have only one, as when two rigs meet."""

from collections.abc import Iterable

from rclpy.node import Node

from demoforge_core.streams.refusal import Refusal, RefusalCode, refusal_text
from demoforge_ros.rclpy_internals import UNKNOWN_NODE


class RivalWatch:
    """Watches topics, by their names in the node's namespace.

    DDS lists a publisher before it delivers any message of that publisher. So a node that takes
    its messages first, and then finds no `fault`, has taken none from a rival.
    """

    def __init__(self, node: Node, topics: Iterable[str]) -> None:
        self._node = node
        self._topics = [node.resolve_topic_name(topic) for topic in topics]

    def fault(self) -> str:
        """Give `refusal` as text, for a log or a take's problems. Empty if there is none."""
        return refusal_text(self.refusal())

    def refusal(self) -> Refusal | None:
        """Name the first topic that has several publishers, and the fix."""
        for topic in self._topics:
            if (count := self._node.count_publishers(topic)) > 1:
                nodes = ", ".join(publishing_nodes(self._node, topic))
                return Refusal(
                    RefusalCode.SECOND_PUBLISHER,
                    f"{topic} has {count} publishers ({nodes}). Stop one, or "
                    "give each rig its own namespace:=. One that was killed counts for up to 20 s",
                )
        return None


def publishing_nodes(node: Node, topic: str) -> list[str]:
    """List the full names of the nodes that publish a topic."""
    return sorted(
        "a new node"
        if each.node_name == UNKNOWN_NODE
        else f"{each.node_namespace.rstrip('/')}/{each.node_name}"
        for each in node.get_publishers_info_by_topic(topic)
    )
