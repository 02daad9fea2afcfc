"""Sends again the service replies that Fast DDS drops.

A request can arrive before the server has discovered where its client listens. Fast DDS then waits
0.1 s, warns, and drops the reply, so a new client on a busy machine would wait for ever.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from demoforge_ros.rclpy_internals import intercept_replies, try_to_reply

_TRIES = 10


class ReplyResender:
    """Keeps dropped replies for `send_again`. Each try that fails blocks for that 0.1 s."""

    def __init__(self) -> None:
        self._dropped: list[tuple[Callable[[], None], int]] = []

    def watch(self, service: Any) -> None:
        def receive(reply: Any, header: Any) -> None:
            self._send(partial(send, reply, header), _TRIES)

        send = intercept_replies(service, receive)

    def send_again(self) -> None:
        dropped, self._dropped = self._dropped, []
        for send, tries in dropped:
            self._send(send, tries)

    def _send(self, send: Callable[[], None], tries: int) -> None:
        if not try_to_reply(send) and tries > 1:
            self._dropped.append((send, tries - 1))
