"""USB serial ports, where a leader arm is plugged in. None is opened."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from serial.tools import list_ports

from demoforge_cli.doctor.finding import Finding

_ADAPTERS = Path("/sys/bus/usb-serial/devices")


def check() -> Iterator[Finding]:
    ports = sorted(port for port in list_ports.comports() if port.vid is not None)
    if not ports:
        detail = "none; only a real leader arm needs one"
        yield Finding("USB serial port", "absent", detail, "Plug the leader in.", gates=True)
    for port in ports:
        timer = _ADAPTERS / port.name / "latency_timer"
        if not os.access(port.device, os.R_OK | os.W_OK):
            fix = "Join the dialout group (`sudo usermod -aG dialout $USER`) and log in again."
            yield Finding(port.device, "issue", "permission denied", fix)
        elif (latency_ms := _latency_ms(timer)) > 1:
            detail = f"the adapter holds each reply for up to {latency_ms} ms"
            yield Finding(port.device, "warning", detail, f"`echo 1 | sudo tee {timer}`")
        else:
            yield Finding(port.device, "ok", port.description)


def _latency_ms(timer: Path) -> int:
    """Only FTDI adapters have a timer."""
    with suppress(OSError, ValueError):
        return int(timer.read_text())
    return 0
