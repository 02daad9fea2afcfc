"""A file under /dev/input, and the kernel's formats for it."""

import errno
import fcntl
import glob
import os
import struct
from pathlib import Path
from typing import Any

from demoforge_core.errors import DemoforgeError
from demoforge_leader.errors import UnpluggedError

# linux/input.h: seconds, microseconds, type, code and value.
INPUT_EVENT = struct.Struct("@llHHi")
EV_SYN, EV_KEY, EV_REL, EV_ABS = 0, 1, 2, 3
SYN_DROPPED = 3
_EVIOCGRAB = 0x40044590

# More than the kernel keeps for one reader.
_BATCH = 2048


class InputFile:
    """The first file that matches a pattern, read without waiting."""

    def __init__(self, pattern: str) -> None:
        # A pattern may well be absolute, which pathlib's glob refuses.
        self.path = min(glob.glob(pattern), default=pattern)  # noqa: PTH207
        try:
            self._descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        except PermissionError:
            raise DemoforgeError(
                f"{self.path}: no permission. Run: sudo usermod -aG input $USER, and log in again."
            ) from None
        except OSError as error:
            raise UnpluggedError(f"{self.path}: {error.strerror}. Plug it in.") from None
        self.is_evdev = Path(self.path).resolve().name.startswith("event")
        """Whether it is an event* file, rather than a js* one."""

    def read(self, event: struct.Struct) -> list[tuple[Any, ...]]:
        """Take the events that are waiting."""
        try:
            data = os.read(self._descriptor, event.size * _BATCH)
        except BlockingIOError:
            return []
        except OSError as error:
            raise UnpluggedError(f"{self.path}: unplugged ({error.strerror}).") from None
        if not data or len(data) % event.size:
            raise UnpluggedError(f"{self.path}: unplugged, or not an input device.")
        return list(event.iter_unpack(data))

    def grab(self, if_taken: str) -> None:
        """Keep the device's events from every other reader, until it is closed.

        Opening a file that another program has grabbed succeeds, and no event ever comes. So that
        is an error here, which says `if_taken`.
        """
        self._control(_EVIOCGRAB, 1, f"another program keeps it to itself. {if_taken}")

    def ask(self, request: int) -> bytearray:
        """Read a property with an ioctl. A pipe that relays a device has none, and gives zeros."""
        # The request holds its answer's size.
        answer = bytearray(request >> 16 & 0x3FFF)
        self._control(request, answer)
        return answer

    def close(self) -> None:
        os.close(self._descriptor)

    def _control(self, request: int, argument: Any, if_busy: str = "it is busy.") -> None:
        try:
            fcntl.ioctl(self._descriptor, request, argument)
        except OSError as error:
            if error.errno == errno.EBUSY:
                raise DemoforgeError(f"{self.path}: {if_busy}") from None
            if error.errno != errno.ENOTTY:
                raise UnpluggedError(f"{self.path}: unplugged ({error.strerror}).") from None
