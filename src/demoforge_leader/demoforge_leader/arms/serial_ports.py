"""What can be learnt about a serial port without opening it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from serial.tools import list_ports

JOIN_DIALOUT = "Join the dialout group (`sudo usermod -aG dialout $USER`) and log in again."

_ADAPTERS = Path("/sys/bus/usb-serial/devices")
_BY_ID = Path("/dev/serial/by-id")


def usb_ports() -> dict[str, str]:
    """List the USB serial ports: each one's description, by its device."""
    found = sorted(port for port in list_ports.comports() if port.vid is not None)
    return {port.device: port.description for port in found}


def lasting_name(port: str) -> str:
    """Find a name for the port that survives replugging, or else give its own."""
    links = (link for link in _BY_ID.glob("*") if str(link.resolve()) == os.path.realpath(port))
    return str(next(links, os.path.abspath(port)))  # noqa: PTH100 (a link must stay a link)


def slow_latency_timer(port: str) -> tuple[str, str] | None:
    """Describe a slow latency timer and its fix, or give None. Only FTDI adapters have one."""
    timer = _ADAPTERS / Path(os.path.realpath(port)).name / "latency_timer"
    with suppress(OSError, ValueError):
        if (latency_ms := int(timer.read_text())) > 1:
            problem = f"the adapter's latency timer holds each reply for up to {latency_ms} ms"
            return problem, f"`echo 1 | sudo tee {timer}`"
    return None


def holder(port: str) -> str:
    """Name a process that has the port open, as far as this user may see.

    Most serial programs take no lock, and merely opening the port would change their baud rate.
    """
    if not os.path.exists(device := os.path.realpath(port)):  # noqa: PTH110 (a name may be too long)
        return ""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            opened = dict(_open_files(process))
            if device in opened.values() and not _is_far_end(process, opened, device):
                return f"{(process / 'comm').read_text().strip()}, process {process.name}"
    return ""


def _open_files(process: Path) -> Iterator[tuple[str, str]]:
    for link in (process / "fd").iterdir():
        with suppress(OSError):
            yield link.name, str(link.readlink())


def _is_far_end(process: Path, opened: dict[str, str], device: str) -> bool:
    """Tell whether a process serves this pseudo-terminal, as an emulator or socat does."""
    masters = (number for number, name in opened.items() if name.endswith("/ptmx"))
    details = "".join((process / "fdinfo" / number).read_text() for number in masters)
    indices = re.findall(r"tty-index:\s*(\d+)", details)
    # Some kernels do not say which one a master serves.
    if "/dev/ptmx" in opened.values() and not indices:
        return device.startswith("/dev/pts/")
    return any(device == f"/dev/pts/{index}" for index in indices)
