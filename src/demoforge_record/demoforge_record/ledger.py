"""What the recorder knows of one dataset's takes, so that no service has to look at the disk."""

from dataclasses import dataclass

from demoforge_core.documents import Verdict, take_name
from demoforge_core.errors import DemoforgeError
from demoforge_record.bags.folders import BagFolders


@dataclass
class Ledger:
    folders: BagFolders
    last_index: int
    finished: set[str]
    discarded: list[str]
    """The most recent comes last."""
    last_kept: str = ""
    last_kept_is_rejected: bool = False

    @classmethod
    def read(cls, folders: BagFolders) -> "Ledger":
        finished = {bag.name for bag in folders.finished()}
        return cls(folders, folders.last_index(), finished, [b.name for b in folders.discarded()])

    def name_next(self, stamp_ns: int) -> str:
        self.last_index += 1
        return take_name(self.last_index, stamp_ns)

    def finish(self, take: str, verdict: Verdict) -> None:
        self.finished.add(take)
        if verdict == "keep":
            self.last_kept, self.last_kept_is_rejected = take, False

    def restore(self) -> str:
        if not self.discarded:
            raise DemoforgeError("there is no discarded take to restore.")
        take = self.discarded.pop()
        self.finish(take, "keep")
        return take

    def reject(self) -> str:
        if not self.last_kept:
            raise DemoforgeError("no take has been kept since the recorder started.")
        # Going further back would let a bouncing pedal reject good takes.
        if self.last_kept_is_rejected:
            raise DemoforgeError(f"{self.last_kept} is already rejected.")
        self.last_kept_is_rejected = True
        return self.last_kept

    def forget(self, take: str) -> None:
        """For a take whose bag failed. Its number stays used."""
        self.finished.discard(take)
        if take in self.discarded:
            self.discarded.remove(take)
        if take == self.last_kept:
            self.last_kept = ""
