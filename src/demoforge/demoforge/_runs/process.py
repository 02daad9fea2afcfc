"""A process, told apart from any later one that gets its id."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True)
class Process:
    """Identifies a process in a run's record, with no time of day: the clock may be set later."""

    pid: int
    start_ticks: int
    """Since the machine started."""
    boot_id: str

    @classmethod
    def of(cls, pid: int) -> Self:
        """Identify this process, or a child that has not been waited for."""
        return cls(pid, _start_ticks(pid), _boot_id())

    def is_running(self) -> bool:
        return self._exists() and _is_alive(self.pid)

    def group_is_running(self) -> bool:
        """Say whether it, or any process of the group that it leads, is running."""
        if not self._exists():
            return False
        return _is_alive(self.pid) or any(map(self._has_living_member, psutil.pids()))

    def signal_group(self, number: int) -> None:
        """Signal its group, as a terminal does, unless its id has passed to another process."""
        if self._exists():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, number)

    def _exists(self) -> bool:
        """Say whether it still holds its id, as it does until it has been waited for."""
        return self.start_ticks >= 0 and self == self.of(self.pid)

    def _has_living_member(self, pid: int) -> bool:
        with suppress(OSError):
            return os.getpgid(pid) == self.pid and _is_alive(pid)
        return False


def _start_ticks(pid: int) -> int:
    """Read when a process started, in clock ticks since boot, or -1 if there is none."""
    with suppress(psutil.Error, ValueError):
        booted_s = psutil.boot_time()
        return round((psutil.Process(pid).create_time() - booted_s) * os.sysconf("SC_CLK_TCK"))
    return -1


def _is_alive(pid: int) -> bool:
    with suppress(psutil.Error):
        return psutil.Process(pid).status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    return False


def _boot_id() -> str:
    with suppress(OSError):
        return _BOOT_ID.read_text().strip()
    return ""
