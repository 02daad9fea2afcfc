"""Finds the takes that a crash has left missing or broken, and rebuilds those that it can."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.checks import validate
from demoforge_data.dataset.camera_drift import FirstTake
from demoforge_data.dataset.metadata import METADATA, Metadata, Status
from demoforge_data.dataset.owner import DatasetOwner, restore_metadata
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.session import session_bag
from demoforge_data.files.locks import locked
from demoforge_data.take.contents import VECTORS
from demoforge_data.take.problems import ProblemCode
from demoforge_data.take.vectors import read_meta, read_vectors
from demoforge_data.video.h264 import DEFAULT_SIZE, Size
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.folders import BagFolders
from demoforge_record.take_builder.open_bags import apply_rejections, close_open_bags
from demoforge_record.take_builder.rebuild import RecoveredTake, rebuild_take
from demoforge_record.take_builder.rig_bag import RigBag

_OF_FILES = ("unreadable", "video_frames")
"""The checks whose findings a bag can mend."""


def usual_video_size(dataset: DatasetReader) -> Size | None:
    """Find the size of a dataset's videos, or None if it was recorded without them on purpose."""
    if not (first := FirstTake.of(dataset)):
        return DEFAULT_SIZE
    if camera := next(iter(first.meta.cameras.values()), None):
        return Size(camera.width, camera.height)
    is_blind = any(map(ProblemCode.NO_VIDEO.labels, first.meta.problems))
    return DEFAULT_SIZE if is_blind or not first.meta.simulated else None


@dataclass(frozen=True)
class Recovery:
    """One run of `dataset recover`."""

    dataset: DatasetReader
    video_size: Size | None
    assets: Sequence[Path] = ()
    progress: Callable[[int, int], object] = lambda done, total: None

    def run(self) -> list[RecoveredTake]:
        """Mend the dataset, and report on every take that was not sound."""
        folders = BagFolders(self.dataset.path)
        with ExitStack() as stack:
            metadata = self._metadata(folders)
            stack.enter_context(_bags_locked(folders))
            owner = DatasetOwner(self.dataset.path, metadata.task, "teleop")
            # Bags can finish a recording, but not another command, such as a merge.
            is_recording = metadata.kind == "teleop"
            status: Status = "interrupted" if is_recording else metadata.status
            stack.callback(lambda: owner.close(status))
            found = [
                RecoveredTake(each.take, each.outcome, lost=(each.note,) if each.note else ())
                for each in close_open_bags(owner)
                if each.outcome == "lost" or each.outcome == "discarded"
            ]
            apply_rejections(owner)
            bags, beyond_mending = self._survey(metadata, folders)
            for done, bag in enumerate(bags):
                self.progress(done, len(bags))
                result = rebuild_take(owner, bag, self.video_size, self.assets)
                if result.outcome == "lost" and any(t.name == bag.name for t in metadata.takes):
                    result = replace(result, unmended=True)
                found.append(result)
            self.progress(len(bags), len(bags))
            if is_recording:
                status = "failed" if any(each.outcome == "failed" for each in found) else "complete"
        return sorted([*found, *beyond_mending], key=lambda each: each.take)

    def _survey(
        self, metadata: Metadata, folders: BagFolders
    ) -> tuple[list[Path], list[RecoveredTake]]:
        """List the bags to build takes from, and the broken takes that no bag can mend."""
        bags = {bag.name: bag for bag in folders.finished()}
        listed = {take.name for take in metadata.takes}.union(self.dataset.take_names())
        readable = set(filter(self._is_readable, listed))
        wanted, beyond_mending = bags.keys() - readable, []
        for name in listed - readable - bags.keys():
            text = "it is missing or unreadable, and has no bag"
            beyond_mending.append(RecoveredTake(name, "lost", lost=(text,), unmended=True))
        for name, faults in self._broken_files(sorted(readable)).items():
            if obstacle := _why_no_rebuild(bags.get(name)):
                summary = self.dataset.summary(name)
                beyond_mending.append(
                    RecoveredTake(
                        name,
                        "damaged",
                        summary.duration_s,
                        summary.verdict,
                        (*faults, obstacle),
                        unmended=summary.verdict == "keep",
                    )
                )
            else:
                wanted.add(name)
        return [bag for name, bag in bags.items() if name in wanted], beyond_mending

    def _broken_files(self, names: Sequence[str]) -> dict[str, list[str]]:
        """Say, by take, which files are broken, and whether a video that is wanted is missing."""
        faults: dict[str, list[str]] = {name: [] for name in names}
        for issue in validate(self.dataset, names, decode=False, as_recorded=True).findings:
            if issue.check in _OF_FILES and issue.take in faults:
                faults[issue.take].append(f"{issue.stream}: {issue.message}")
        for name in names if self.video_size else ():
            problems = read_meta(self.dataset.take_file(name, VECTORS)).problems
            faults[name] += filter(ProblemCode.NO_VIDEO.labels, problems)
        return {name: found for name, found in faults.items() if found}

    def _metadata(self, folders: BagFolders) -> Metadata:
        """Read the metadata, after making it anew if it is missing or damaged."""
        path = self.dataset.path
        bags = [*folders.finished(), *folders.open()]
        if session_bag(path) in bags:
            raise DemoforgeError(
                f"{path} holds a whole session's bag. `demoforge dataset import` reads it, "
                "even if it is cut off."
            )
        if not self.dataset.has_metadata() and not bags:
            raise DemoforgeError(f"{path} has neither {METADATA} nor bags, so nothing to recover.")
        with locked(path):
            restore_metadata(self.dataset, lambda: self._task(bags))
        metadata = self.dataset.metadata()
        if metadata.status != "complete" and metadata.kind != "teleop" and not bags:
            raise DemoforgeError(
                f"{path} is {metadata.kind}, not recorded, so it has no bags to recover from. "
                "Run its command again, with --resume if it has that."
            )
        return metadata

    def _task(self, bags: Sequence[Path]) -> str:
        for name in self.dataset.take_names():
            with suppress(DemoforgeError):
                return self.dataset.meta(name).task
        for bag in bags:
            with suppress(DemoforgeError):
                return RigBag(Bag(bag)).take(bag.name).meta.task
        return ""

    def _is_readable(self, name: str) -> bool:
        try:
            read_vectors(self.dataset.take_file(name, VECTORS))
        except DemoforgeError:
            return False
        return True


def _why_no_rebuild(bag: Path | None) -> str:
    """Say why a take that can be read must not be built again, or return nothing."""
    if bag is None:
        return "it has no bag to be rebuilt from"
    try:
        damage = [str(each) for each in Bag(bag).damage]
    except DemoforgeError as error:
        damage = [str(error)]
    return f"its bag is damaged too, and may hold less than it does: {damage[0]}" if damage else ""


@contextmanager
def _bags_locked(folders: BagFolders) -> Iterator[None]:
    try:
        lock = folders.lock()
    except BlockingIOError:
        raise DemoforgeError(
            f"a recorder is writing to {folders.dataset}. Stop it first."
        ) from None
    except OSError as error:
        raise DemoforgeError(f"{folders.dataset}: {error.strerror}.") from None
    with lock:
        yield
