"""A Linux process, told apart from any later one that gets its id."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True)
class Process:
    pid: int
    start_ticks: int
    """Since the machine started."""
    boot_id: str

    @classmethod
    def of(cls, pid: int) -> Self:
        """Identify this process, or a child that has not been waited for."""
        return cls(pid, _start_ticks(pid), _BOOT_ID.read_text().strip())

    def is_running(self) -> bool:
        return self._still_has_its_id() and _is_alive(self.pid)

    def group_is_running(self) -> bool:
        """Say whether it, or any process of the group that it leads, is running."""
        if not self._still_has_its_id():
            return False
        members = (pid for pid in psutil.pids() if _group(pid) == self.pid)
        return _is_alive(self.pid) or any(map(_is_alive, members))

    def signal_group(self, number: int) -> None:
        """Signal its whole group, unless its id has passed to another process."""
        if self._still_has_its_id():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, number)

    def _still_has_its_id(self) -> bool:
        return self.start_ticks >= 0 and self == self.of(self.pid)


def _start_ticks(pid: int) -> int:
    """Measure from the boot, since a time of day would move whenever the clock is set."""
    with suppress(psutil.Error, ValueError):
        booted_s = psutil.boot_time()
        return round((psutil.Process(pid).create_time() - booted_s) * os.sysconf("SC_CLK_TCK"))
    return -1


def _is_alive(pid: int) -> bool:
    with suppress(psutil.Error):
        return psutil.Process(pid).status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    return False


def _group(pid: int) -> int | None:
    with suppress(OSError):
        return os.getpgid(pid)
    return None
