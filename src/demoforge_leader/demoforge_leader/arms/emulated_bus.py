"""A pseudo-terminal that stands for a serial adapter, with emulated servos behind it."""

import os
import random
import select
import threading
import tty
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array

_REQUESTS_KEPT = 1000


@dataclass(frozen=True)
class InstructionPacket:
    servo: int
    instruction: int
    parameters: bytes


class EmulatedBus(ABC):
    """Answers each request on a thread of its own, from now until it is closed.

    Args:
        take_requests: Removes each whole packet from the bytes that have arrived.
        link: A path at which to offer the port.
    """

    def __init__(
        self,
        take_requests: Callable[[bytearray], Iterator[InstructionPacket]],
        link: str | Path | None,
    ) -> None:
        self.silent: set[int] = set()
        """The ids of servos that do not answer."""
        self.replies_to_lose = self.replies_to_corrupt = 0
        """They count down, one for each request."""
        self.requests: deque[InstructionPacket] = deque(maxlen=_REQUESTS_KEPT)
        """The latest packets that were written to the port."""
        self._take_requests = take_requests
        self._random = random.Random(0)
        self._lock = threading.Lock()
        with ExitStack() as stack:
            # Holding the driver's end open too keeps ours readable between drivers.
            self._wire, self._device = os.openpty()
            closed, closing = os.pipe()
            for descriptor in (self._wire, self._device, closed, closing):
                stack.callback(os.close, descriptor)
            tty.setraw(self._device)
            os.set_blocking(self._wire, False)
            self.port = str(link or os.ttyname(self._device))
            if link:
                _make_link(Path(link), self._device)
                stack.callback(Path(link).absolute().unlink, missing_ok=True)
            thread = threading.Thread(target=self._serve, args=(closed,), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(os.write, closing, b"x")
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def move(self, joints: Sequence[float] | Array, trigger: float) -> None:
        """Put every servo at its nearest tick, all at once, as a hand would."""

    def close(self) -> None:
        """Close the port. To a driver, this is the arm being unplugged."""
        self._resources.close()

    @abstractmethod
    def _answer(self, request: InstructionPacket) -> bytes:
        """Carry out a request, and give every reply to it."""

    def _serve(self, closed: int) -> None:
        buffer = bytearray()
        while closed not in select.select([self._wire, closed], [], [])[0]:
            # A serial line does not wait: what no one reads is lost.
            with suppress(BlockingIOError):
                buffer += os.read(self._wire, 4096)
                for request in self._take_requests(buffer):
                    self.requests.append(request)
                    os.write(self._wire, self._add_faults(self._answer(request)))

    def _add_faults(self, reply: bytes) -> bytes:
        if self.replies_to_lose:
            self.replies_to_lose -= 1
            return b""
        if self.replies_to_corrupt and reply:
            self.replies_to_corrupt -= 1
            place = self._random.randrange(len(reply))
            return reply[:place] + bytes([reply[place] ^ 0x10]) + reply[place + 1 :]
        return reply


def _make_link(link: Path, device: int) -> None:
    """Link to the port through /proc, so that the link dangles if this process is killed.

    One straight to /dev/pts would soon lead to somebody's terminal, since the numbers are reused.
    """
    try:
        if link.is_symlink() and not link.exists():
            link.unlink()
        link.symlink_to(f"/proc/{os.getpid()}/fd/{device}")
    except FileExistsError:
        raise DemoforgeError(
            f"{link} exists, so an emulated arm cannot go there. "
            "Stop the program that made it, or name another port."
        ) from None
    except OSError as error:
        raise DemoforgeError(f"{link}: {error.strerror}. Name another port.") from None
