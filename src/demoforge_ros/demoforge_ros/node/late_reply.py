"""A service whose reply is decided and sent later, while the node goes on."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from demoforge_core.errors import DemoforgeError
from demoforge_ros.rclpy_internals import SendReply, intercept_replies


class LateReply:
    """A reply that is sent once it has been decided, and the executor has said to whom."""

    def __init__(self, reply: Any, send: SendReply) -> None:
        self._reply, self._send = reply, send
        self._header: Any = None
        self._decided = False

    def decide(self, success: bool, message: str) -> None:
        self._reply.success, self._reply.message, self._decided = success, message, True
        self._send_if_complete()

    def address(self, header: Any) -> None:
        self._header = header
        self._send_if_complete()

    def _send_if_complete(self) -> None:
        if self._decided and self._header is not None:
            self._send(self._reply, self._header)


def serve_late(node: Node, kind: Any, name: str, action: Callable[[Any, LateReply], None]) -> None:
    """Serve a Trigger or a SetBool. Unless `action` refuses, it must later decide the reply."""

    def serve(request: Any, reply: Any) -> LateReply:
        late = LateReply(reply, send)
        try:
            action(request, late)
        except DemoforgeError as error:
            late.decide(False, str(error))
        return late

    # The events executor cannot run a coroutine, so the sending itself is what waits.
    service = node.create_service(kind, name, serve)
    send = intercept_replies(service, LateReply.address)
