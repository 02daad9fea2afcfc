"""The base of every node: topics from the table, services that can refuse, and diagnostics."""

import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import Document
from demoforge_ros import topics
from demoforge_ros.messages import encode
from demoforge_ros.messages.qos import message_class, qos_profile
from demoforge_ros.node.polled import Polled
from demoforge_ros.node.replies import ReplyResender
from demoforge_ros.topics import Topic

D = TypeVar("D", bound=Document)

_IGNORED_SHOWN_S = 3.0


@dataclass(frozen=True)
class Health:
    """What a node reports once a second. A change of message is also logged."""

    message: str
    level: bytes = DiagnosticStatus.OK
    values: dict[str, object] = field(default_factory=dict)

    @classmethod
    def waiting(cls, peer: str, what: str) -> "Health":
        return cls.warning(f"waiting for {peer} ({what})")

    @classmethod
    def of_all(cls, parts: Mapping[str, "Health"]) -> "Health":
        """Combine several: the worst level, and each part's message unless they all agree."""
        messages = {health.message for health in parts.values()}
        told = ". ".join(f"{name}: {health.message}" for name, health in parts.items())
        told = told.replace(".. ", ". ").replace("?. ", "? ")
        level = max(health.level for health in parts.values())
        return cls(messages.pop() if len(messages) == 1 else told, level)

    @classmethod
    def warning(cls, message: str, **values: object) -> "Health":
        return cls(message, DiagnosticStatus.WARN, values)

    @classmethod
    def error(cls, message: str, **values: object) -> "Health":
        return cls(message, DiagnosticStatus.ERROR, values)


class RigNode(Node):  # type: ignore[misc]
    """A node of a rig, which `spin.run` runs.

    A subclass implements `health`, and `close` if it holds anything.
    """

    def __init__(self, name: str) -> None:
        # First, since the parameters' services are made along with the node.
        self._replies = ReplyResender()
        super().__init__(name)
        self.exit_status: int | None = None
        """Set it to end the process."""
        self.frame_prefix = f"{self.get_namespace()}/".lstrip("/")
        """Begins each frame's name, so that rigs in two namespaces share none."""
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._diagnostics = self.publisher(topics.DIAGNOSTICS)
        self._polled: list[Polled] = []
        self._logged = ""
        self._ignored_because = ""
        self._ignored_until_s = 0.0
        self._ignored = 0
        self.every(1.0, self.report)
        self.every(1.0, self._replies.send_again)

    def health(self) -> Health:
        raise NotImplementedError

    def close(self, hurried: Callable[[], bool]) -> None:
        """Finish, while ROS is still up. `hurried()` turns true at a second signal."""

    def now_ns(self) -> int:
        return int(self.get_clock().now().nanoseconds)

    def frame(self, name: str, arm: str = "") -> str:
        """Give a frame its full name. `arm` fills the `{}` in a name from the topic table."""
        return self.frame_prefix + name.format(arm)

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """Start a timer that neither simulated time nor a change of the system clock affects.

        A DemoforgeError in `callback` ends the node.
        """

        def tick() -> None:
            # Left to the executor, it would be printed with a traceback.
            try:
                callback()
            except DemoforgeError as error:
                print(f"Error: {error}", file=sys.stderr)
                self.exit_status = 1

        self.create_timer(period_s, tick, clock=self._steady)

    def publisher(self, topic: Topic) -> Any:
        return self.create_publisher(message_class(topic), topic.name, qos_profile(topic))

    def subscribe(self, topic: Topic, callback: Callable[[Any], None], raw: bool = False) -> Any:
        """Subscribe. A message whose `callback` raises a DemoforgeError is logged and dropped."""

        def receive(message: Any) -> None:
            self.deliver(topic, callback, message)

        kind, qos = message_class(topic), qos_profile(topic)
        return self.create_subscription(kind, topic.name, receive, qos, raw=raw)

    def on_demand(self, topic: Topic, callback: Callable[[Any], None]) -> Callable[[], None]:
        """Subscribe, and leave the messages waiting until the returned function is called.

        For a node that ticks anyway, that saves waking up for each one.
        """
        self._polled.append(polled := Polled(self, topic))

        def collect() -> None:
            for _, data in polled.take():
                self.deliver(topic, callback, polled.parse(data))

        return collect

    def destroy_node(self) -> None:
        for polled in self._polled:
            polled.close()
        super().destroy_node()

    def deliver(self, topic: Topic, callback: Callable[[Any], None], message: Any) -> None:
        try:
            callback(message)
        except DemoforgeError as error:
            self._note_ignored(f"ignoring a message on {topic.name}: {error}")

    def subscribe_document(self, topic: Topic, kind: type[D], callback: Callable[[D], None]) -> Any:
        return self.subscribe(topic, lambda text: callback(kind.from_json(text.data, "its JSON")))

    def create_service(self, *arguments: Any, **options: Any) -> Any:
        self._replies.watch(service := super().create_service(*arguments, **options))
        return service

    def serve(self, name: str, action: Callable[[], str]) -> None:
        """Serve a Trigger, which replies with what `action` returns, or with its DemoforgeError."""
        self.create_service(Trigger, name, lambda _, reply: _answer(reply, action))

    def serve_bool(self, name: str, action: Callable[[bool], str]) -> None:
        """Serve a SetBool as `serve` does a Trigger. `action` is given the request's value."""
        self.create_service(
            SetBool, name, lambda request, reply: _answer(reply, lambda: action(request.data))
        )

    def report(self) -> None:
        """Publish the node's health now."""
        health = self.health()
        if health.message != self._logged:
            self._logged = health.message
            # rclpy ties a severity to each line of code that logs.
            if health.level == DiagnosticStatus.ERROR:
                self.get_logger().error(health.message)
            else:
                self.get_logger().info(health.message)
        values = health.values | {"messages_ignored": self._ignored}
        if time.monotonic() < self._ignored_until_s:
            health = Health.error(self._ignored_because)
        status = DiagnosticStatus(
            level=health.level,
            name=self.get_fully_qualified_name().lstrip("/"),
            message=health.message,
            hardware_id="demoforge",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = encode.time(self.now_ns())
        message.header.frame_id = self.frame(topics.WORLD_FRAME)
        self._diagnostics.publish(message)

    def _note_ignored(self, reason: str) -> None:
        self._ignored += 1
        now = time.monotonic()
        if now >= self._ignored_until_s:
            self._ignored_because, self._ignored_until_s = reason, now + _IGNORED_SHOWN_S
            self.get_logger().error(reason)


def _answer(reply: Any, action: Callable[[], str]) -> Any:
    try:
        reply.message, reply.success = action(), True
    except DemoforgeError as error:
        reply.message, reply.success = str(error), False
    return reply
