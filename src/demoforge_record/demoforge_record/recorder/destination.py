"""The dataset that the next take goes to, and whether it can take one."""

import math
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from demoforge_record.bags.folders import BagFolders
from demoforge_record.recorder.disk import DiskQueue
from demoforge_record.recorder.recent_messages import TICKS_A_SECOND
from demoforge_record.recorder.take_history import TakeHistory

# Long enough for a fault that clears at once to be seen in the diagnostics.
_RETRY_TICKS = 3 * TICKS_A_SECOND
_MEASURE_TICKS = TICKS_A_SECOND // 2


@dataclass(frozen=True)
class SpaceLimits:
    reserve_mb: float = 200
    low_mb: float = 2000


class Destination:
    """Locks a dataset's bags, and watches whether they can be written.

    A fault stands until a trial write succeeds. Until `close`, no other recorder gets in.
    """

    def __init__(self, dataset: Path, disk: DiskQueue, limits: SpaceLimits) -> None:
        self.folders = BagFolders(dataset)
        self.history: TakeHistory | None = None
        """None until the dataset has been read."""
        self.free_mb = math.inf
        self._fault = ""
        self._disk, self._limits = disk, limits
        self._ticks = self._retry_in = 0
        self._lock: ExitStack | None = None
        self._check()

    @property
    def is_full(self) -> bool:
        return self.free_mb < self._limits.reserve_mb

    @property
    def is_low(self) -> bool:
        return self.free_mb < self._limits.low_mb

    @property
    def fault(self) -> str:
        if self._fault or not self.is_full:
            return self._fault
        return (
            f"the disk is full: {self.folders.dataset} has under {self._limits.reserve_mb:g} MB "
            "left. Make room, as with `demoforge dataset prune` on an earlier dataset."
        )

    def fail(self, fault: str) -> None:
        self._fault, self._retry_in = fault, _RETRY_TICKS

    def tick(self) -> None:
        self._ticks += 1
        if self._retry_in:
            self._retry_in -= 1
            if not self._retry_in:
                self._check()
        elif self._ticks % _MEASURE_TICKS == 0:
            self._measure()

    def close(self) -> None:
        """Free the lock. Wait for the disk queue first."""
        if self._lock:
            self._lock.close()

    def _check(self) -> None:
        def read() -> TakeHistory:
            self.folders.check_writable()
            self._lock = self._lock or self.folders.lock()
            return TakeHistory.read(self.folders)

        self._measure()
        self._disk.submit(read, self._unwritable, self._writable)

    def _measure(self) -> None:
        def measured(free_bytes: int) -> None:
            self.free_mb = free_bytes / 1e6

        self._disk.submit(self.folders.free_bytes, self._unwritable, measured)

    def _writable(self, history: TakeHistory) -> None:
        self.history, self._fault = self.history or history, ""

    def _unwritable(self, error: OSError) -> None:
        if isinstance(error, BlockingIOError):
            self.fail(f"cannot record: another process is writing bags to {self.folders.dataset}.")
        else:
            self.fail(self._fault or describe_fault("cannot record", self.folders, error))


def describe_fault(what: str, folders: BagFolders, error: OSError) -> str:
    return (
        f"{what}: writing to {folders.dataset} failed ({error.strerror or error}). "
        "Check the folder, its permissions and the free space."
    )
