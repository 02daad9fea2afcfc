"""Service replies that Fast DDS would drop.

A request can arrive before the server has discovered where its client listens. Fast DDS then waits
0.1 s, warns, and drops the reply, so a new client on a busy machine would wait for ever.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

_TRIES = 10


class Replies:
    """Call `send_again` now and then. Each try that fails blocks for that 0.1 s."""

    def __init__(self) -> None:
        self._dropped: list[tuple[Callable[[], None], int]] = []

    def watch(self, service: Any) -> None:
        send = service.send_response
        service.send_response = lambda reply, to: self._send(partial(send, reply, to), _TRIES)

    def send_again(self) -> None:
        dropped, self._dropped = self._dropped, []
        for send, tries in dropped:
            self._send(send, tries)

    def _send(self, send: Callable[[], None], tries: int) -> None:
        with warnings.catch_warnings(record=True, action="always") as caught:
            send()
        if tries > 1 and any("failed to send response" in str(each.message) for each in caught):
            self._dropped.append((send, tries - 1))
