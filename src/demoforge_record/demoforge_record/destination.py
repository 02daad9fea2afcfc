"""The dataset that the next take goes to, and whether it can take one."""

from pathlib import Path

from demoforge_record.bags.folders import BagFolders
from demoforge_record.disk import DiskQueue
from demoforge_record.ledger import Ledger
from demoforge_record.traffic import TICKS_A_SECOND

# Long enough for a fault that clears at once to be seen in the diagnostics.
_RETRY_TICKS = 3 * TICKS_A_SECOND


class Destination:
    """A fault stands until a trial write succeeds."""

    def __init__(self, dataset: Path, disk: DiskQueue) -> None:
        self.folders = BagFolders(dataset)
        self.ledger: Ledger | None = None
        """None until the dataset has been read."""
        self.fault = ""
        self._disk = disk
        self._retry_in = 0
        self._check()

    def fail(self, fault: str) -> None:
        self.fault, self._retry_in = fault, _RETRY_TICKS

    def tick(self) -> None:
        if self._retry_in:
            self._retry_in -= 1
            if not self._retry_in:
                self._check()

    def _check(self) -> None:
        def read() -> Ledger:
            self.folders.check_writable()
            return Ledger.read(self.folders)

        self._disk.submit(read, self._unwritable, self._writable)

    def _writable(self, ledger: Ledger) -> None:
        self.ledger, self.fault = self.ledger or ledger, ""

    def _unwritable(self, error: OSError) -> None:
        self.fail(self.fault or describe_fault("cannot record", self.folders, error))


def describe_fault(what: str, folders: BagFolders, error: OSError) -> str:
    return (
        f"{what}: writing to {folders.dataset} failed ({error.strerror or error}). "
        "Check the folder, its permissions and the free space."
    )
