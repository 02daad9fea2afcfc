"""Every use of rclpy's private or experimental parts. Check this file on a new ROS release."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.type_support import check_is_valid_msg_type

UNKNOWN_NODE = "_NODE_NAME_UNKNOWN_"
"""A publisher's node name, until DDS has told us which node it belongs to."""

SendReply = Callable[[Any, Any], None]
"""Takes a service's reply, and the header of the request that it answers."""


def make_executor() -> Any:
    """Make the events executor, which costs a third of the CPU, if this Jazzy release has it."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        return SingleThreadedExecutor()
    return EventsExecutor()


def parameter_overrides(node: Node) -> dict[str, Any]:
    """Give the values from the command line and parameter files, declared or not."""
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}


def intercept_replies(service: Any, receive: SendReply) -> SendReply:
    """Make the executor hand a service's replies to `receive`. Returns what sent them before."""
    send: SendReply = service.send_response
    service.send_response = receive
    return send


def try_to_reply(send: Callable[[], None]) -> bool:
    """Send a reply, and tell whether it left. rclpy reports a dropped one only by a warning."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        send()
    return not any("failed to send response" in str(each.message) for each in caught)


class BareSubscription:
    """A subscription that no executor knows of, so that its messages wait until they are taken."""

    def __init__(self, node: Node, message_class: type, topic: str, qos: QoSProfile) -> None:
        check_is_valid_msg_type(message_class)
        with node.handle:
            self._handle = rclpy_implementation.Subscription(
                node.handle, message_class, topic, qos.get_c_qos_profile()
            )
        self.take: Callable[[], tuple[bytes, dict[str, Any]] | None]
        self.take = partial(self._handle.take_message, message_class, True)
        """Gives the next message as CDR, with rclpy's message info, or None if none waits."""
        self._lost_events: Any = None

    def count_publishers(self) -> int:
        return int(self._handle.get_publisher_count())

    def count_new_losses(self) -> int:
        """Ask DDS how many messages it has lost on their way, since the last call."""
        if self._lost_events is None:
            kind = rclpy_implementation.rcl_subscription_event_type_t.RCL_SUBSCRIPTION_MESSAGE_LOST
            with self._handle:
                self._lost_events = rclpy_implementation.EventHandle(self._handle, kind)
        status = self._lost_events.take_event()
        return int(status.total_count_change) if status else 0

    def close(self) -> None:
        if self._lost_events:
            self._lost_events.destroy_when_not_in_use()
        self._handle.destroy_when_not_in_use()
