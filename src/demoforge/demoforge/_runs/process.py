"""A Linux process, told apart from any later one that gets its id."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

_PROC = Path("/proc")


class _Stat(NamedTuple):
    ended: bool
    group: int
    start_ticks: int


@dataclass(frozen=True)
class Process:
    pid: int
    start_ticks: int
    """Since the machine started."""
    boot_id: str

    @classmethod
    def of(cls, pid: int) -> Self:
        """Of this process, or of a child that has not been waited for."""
        stat = _stat(pid)
        return cls(pid, stat.start_ticks if stat else -1, _boot_id())

    def is_running(self) -> bool:
        return (stat := self._own_stat()) is not None and not stat.ended

    def group_is_running(self) -> bool:
        """Whether it, or any process of the group that it leads, is."""
        if not (own := self._own_stat()):
            return False
        others = (_stat(int(entry.name)) for entry in _PROC.iterdir() if entry.name.isdecimal())
        return not own.ended or any(s and s.group == self.pid and not s.ended for s in others)

    def signal_group(self, number: int) -> None:
        """As a terminal does. Nothing happens if the id has passed to another process."""
        if self._own_stat():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, number)

    def _own_stat(self) -> _Stat | None:
        stat = _stat(self.pid)
        same = stat and stat.start_ticks == self.start_ticks and self.boot_id == _boot_id()
        return stat if same else None


def _stat(pid: int) -> _Stat | None:
    try:
        # The name before these fields may hold spaces and brackets. See proc_pid_stat(5).
        fields = (_PROC / str(pid) / "stat").read_bytes().rpartition(b")")[2].split()
        return _Stat(fields[0] in (b"Z", b"X"), int(fields[2]), int(fields[19]))
    except (OSError, IndexError):
        return None


def _boot_id() -> str:
    try:
        return (_PROC / "sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return ""
