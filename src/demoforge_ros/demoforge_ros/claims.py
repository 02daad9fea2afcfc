"""Names that one process on this machine holds at a time, for as long as it lives.

A claim is a Linux abstract socket. Every user of the machine sees it at once, where DDS discovery
takes seconds, and a process that is killed leaves none behind.
"""

import errno
import hashlib
import os
import socket
import threading
from contextlib import suppress

from demoforge_core.errors import DemoforgeError

LAUNCH_ID = "DEMOFORGE_LAUNCH"
"""The environment variable that tells a node which launch it belongs to."""

_ANSWER_S = 2.0
_MAX_DESCRIPTION_BYTES = 1024


class ClaimedError(DemoforgeError):
    def __init__(self, name: str, holder: str) -> None:
        super().__init__(f"{name} is in use by {holder}.")
        self.name, self.holder = name, holder


def claim(name: str, holder: str) -> None:
    """Hold a name in this ROS domain until the process ends.

    Args:
        holder: Describes this process to any other that wants the name.

    Raises:
        ClaimedError: With the description of the process that holds it.
    """
    server = socket.socket(socket.AF_UNIX)
    try:
        server.bind(_address(name))
    except OSError as error:
        server.close()
        if error.errno == errno.EADDRINUSE:
            raise ClaimedError(name, _ask_holder(name)) from None
        raise
    server.listen()
    threading.Thread(target=_answer, args=(server, holder), daemon=True).start()


def admit_launch() -> None:
    """Let the other nodes of this process's launch start."""
    if launch := os.getenv(LAUNCH_ID):
        claim(launch, "the same launch")


def is_admitted() -> bool:
    """Tell whether this process may start its node. One that no launch started always may."""
    launch = os.getenv(LAUNCH_ID)
    if not launch:
        return True
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(_address(launch)) == 0


def _address(name: str) -> str:
    domain = os.getenv("ROS_DOMAIN_ID", "").strip().lstrip("0")
    return f"\0demoforge/{hashlib.sha256(os.fsencode(f'{domain} {name}')).hexdigest()}"


def _answer(server: socket.socket, holder: str) -> None:
    while True:
        with suppress(OSError), server.accept()[0] as asker:
            asker.sendall(holder.encode(errors="replace"))


def _ask_holder(name: str) -> str:
    description = b""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as client:
        client.settimeout(_ANSWER_S)
        client.connect(_address(name))
        description = client.recv(_MAX_DESCRIPTION_BYTES)
    return description.decode(errors="replace") or "a rig on this machine that is suspended"
