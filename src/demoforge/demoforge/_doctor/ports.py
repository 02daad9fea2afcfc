"""USB serial ports, where a leader arm or an SO-101 is plugged in. None is opened."""

import os
from collections.abc import Iterator

from demoforge._doctor.finding import Finding
from demoforge_leader.arms.serial_ports import JOIN_DIALOUT, slow_latency_timer, usb_ports


def check() -> Iterator[Finding]:
    if not (ports := usb_ports()):
        detail = "none; only a real leader arm or an SO-101 needs one"
        yield Finding("USB serial port", "absent", detail, "Plug the arm in.", gates=True)
    for port, description in ports.items():
        if not os.access(port, os.R_OK | os.W_OK):
            yield Finding(port, "issue", "permission denied", JOIN_DIALOUT)
        elif slow := slow_latency_timer(port):
            yield Finding(port, "warning", *slow)
        else:
            yield Finding(port, "ok", description)
