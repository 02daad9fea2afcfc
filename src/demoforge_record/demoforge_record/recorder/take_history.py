"""What the recorder knows of one dataset's takes, so that no service has to look at the disk."""

from dataclasses import dataclass

from demoforge_core.streams.documents import Verdict, take_index, take_name
from demoforge_core.streams.refusal import RefusalCode
from demoforge_record.bags.folders import BagFolders
from demoforge_record.recorder.refused import RequestRefusedError


@dataclass
class TakeHistory:
    """Numbers a dataset's takes, and remembers which one an undo or a rejection means."""

    folders: BagFolders
    last_index: int
    discarded: list[str]
    """The most recent comes last."""
    previous: str = ""
    """The take that was last stopped, discarded or restored."""
    previous_verdict: Verdict = "keep"

    @classmethod
    def read(cls, folders: BagFolders) -> "TakeHistory":
        return cls(folders, folders.last_index(), [bag.name for bag in folders.discarded()])

    def name_next(self, stamp_ns: int) -> str:
        self.last_index += 1
        return take_name(self.last_index, stamp_ns)

    def stop(self, take: str, verdict: Verdict) -> None:
        self.previous, self.previous_verdict = take, verdict

    def discard(self, take: str) -> None:
        self.discarded.append(take)
        self.previous = take

    def restore(self) -> str:
        """Bring back the latest discarded take, and return its name."""
        if not self.discarded:
            raise RequestRefusedError(
                RefusalCode.NO_SUCH_TAKE, "there is no discarded take to restore."
            )
        self.stop(self.discarded.pop(), "keep")
        return self.previous

    def reject(self) -> str:
        """Reject the previous take, and return its name.

        It never looks further back, which would let a bouncing pedal reject good takes.
        """
        if not self.previous:
            raise RequestRefusedError(
                RefusalCode.NO_SUCH_TAKE, "there is no previous take to reject."
            )
        if self.previous in self.discarded:
            raise RequestRefusedError(
                RefusalCode.NO_SUCH_TAKE, f"{self.previous} is already discarded."
            )
        if self.previous_verdict == "reject":
            raise RequestRefusedError(
                RefusalCode.NO_SUCH_TAKE, f"{self.previous} is already rejected."
            )
        self.previous_verdict = "reject"
        return self.previous

    def forget(self, take: str) -> None:
        """Forget a take whose bag failed. Its number stays used."""
        if take in self.discarded:
            self.discarded.remove(take)
        # If it failed while it ran, the take before it is not the one that the operator means.
        if take_index(self.previous) <= take_index(take):
            self.previous = ""
