"""What every kind of servo bus does, and the faults that they have in common."""

import errno
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar

from demoforge_leader.arms import serial_ports as ports
from demoforge_leader.errors import AbsentPortError, BusError, PortError

BusName = Literal["dynamixel", "feetech"]

_BUSY = "another program is using the port{}. Stop that one first."
_OPEN_FAILURES = {
    errno.ENOENT: "no such port. Plug the arm in, or name its port (see /dev/serial/by-id).",
    errno.EACCES: f"permission denied. {ports.JOIN_DIALOUT}",
    **dict.fromkeys((errno.EAGAIN, errno.EBUSY), _BUSY.format("")),
}

T = TypeVar("T")


@dataclass(frozen=True)
class Servo:
    id: int
    baud_rate: int
    model: str
    firmware: int | str
    torque_on: bool


class ServoBus(Protocol):
    """Reads the servos on one serial port, and raises a BusError when it cannot.

    The port is opened by the first read, and again by the next after it was lost.
    """

    def positions(self) -> list[int]:
        """Read every servo's ticks, of which a turn has 4096."""

    def find_servos(self) -> tuple[list[Servo], bool]:
        """List whichever servos answer, and tell if any reply was garbled."""

    def close(self) -> None: ...


def retried(exchange: Callable[[], T]) -> T:
    """Run an exchange, and once more if its reply was lost or corrupt."""
    try:
        return exchange()
    except PortError:
        raise
    except BusError:
        return exchange()


def refuse_held_port(port: str) -> None:
    if holder := ports.holder(port):
        raise PortError(f"{port}: {_BUSY.format(f' ({holder})')}")


def open_failure(port: str, code: int | None, error: Exception) -> PortError:
    """Explain why a port did not open. `code` is the errno, where there is one."""
    reason = _OPEN_FAILURES.get(code or 0, f"not a usable serial port ({error}).")
    return (AbsentPortError if code == errno.ENOENT else PortError)(f"{port}: {reason}")


def unplugged(port: str) -> AbsentPortError:
    return AbsentPortError(f"{port}: the arm was unplugged. Plug it in.")
