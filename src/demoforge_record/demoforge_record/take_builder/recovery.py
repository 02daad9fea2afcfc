"""Rebuilds a dataset's takes from whatever a crash has left."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from demoforge_core.errors import DemoforgeError
from demoforge_data.checks import validate
from demoforge_data.dataset.metadata import METADATA, Metadata, Status
from demoforge_data.dataset.owner import DatasetOwner, locked, restore_metadata
from demoforge_data.dataset.reader import Dataset
from demoforge_data.files.durable import PARTIAL, remove
from demoforge_data.take.contents import VECTORS
from demoforge_data.take.vectors import read_vectors
from demoforge_data.video.h264 import Size
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.folders import BagFolders
from demoforge_record.bags.session import session_bag
from demoforge_record.take_builder.open_bags import apply_rejections, close_open_bags
from demoforge_record.take_builder.process import NO_VIDEO, build_take
from demoforge_record.take_builder.rig_bag import RigBag
from demoforge_record.take_builder.surroundings import Surroundings
from demoforge_sim.rendering.gl_context import NoGlError

_CUT_OFF = "lost: its stop, and up to the last second before the crash"


@dataclass(frozen=True)
class Recovered:
    take: str
    outcome: Literal["whole", "partial", "discarded", "lost", "failed"]
    """What `failed` may do better next time, as with more room on the disk."""
    duration_s: float = 0.0
    verdict: str = ""
    lost: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recovery:
    dataset: Dataset
    video_size: Size | None
    assets: Sequence[Path] = ()
    progress: Callable[[int, int], object] = lambda done, total: None

    def run(self) -> list[Recovered]:
        folders = BagFolders(self.dataset.path)
        with ExitStack() as stack:
            metadata = self._metadata(folders)
            stack.enter_context(bags_locked(folders))
            owner = DatasetOwner(self.dataset.path, metadata.task, "teleop")
            status: Status = "interrupted"
            stack.callback(lambda: owner.close(status))
            found = [
                Recovered(each.take, each.outcome, lost=(each.note,) if each.note else ())
                for each in close_open_bags(owner)
                if each.outcome == "lost" or each.outcome == "discarded"
            ]
            apply_rejections(owner)
            listed = {take.name for take in metadata.takes}.union(self.dataset.take_names())
            readable = set(filter(self._is_readable, listed))
            bags = [b for b in folders.finished() if b.name not in readable or self._lacks_video(b)]
            found += [
                Recovered(name, "lost", lost=("it is missing or unreadable, and has no bag",))
                for name in listed - readable - {bag.name for bag in bags}
            ]
            for done, bag in enumerate(bags):
                self.progress(done, len(bags))
                found.append(self._rebuild(owner, bag))
            self.progress(len(bags), len(bags))
            status = "failed" if any(each.outcome == "failed" for each in found) else "complete"
        return sorted(found, key=lambda each: each.take)

    def _metadata(self, folders: BagFolders) -> Metadata:
        """Made anew if it is missing or damaged."""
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

    def _lacks_video(self, bag: Path) -> bool:
        findings = validate(self.dataset, [bag.name], decode=False).findings
        broken = any(
            f.take == bag.name and f.check in ("unreadable", "video_frames") for f in findings
        )
        blind = self.video_size and any(f.message.startswith(NO_VIDEO) for f in findings)
        with suppress(DemoforgeError):
            # A damaged bag may hold less than the take does.
            return bool(broken or blind) and not Bag(bag).damage
        return False

    def _rebuild(self, owner: DatasetOwner, path: Path) -> Recovered:
        dataset, name = self.dataset, path.name
        try:
            rig = RigBag(bag := Bag(path))
            take = rig.take(name)
        except DemoforgeError as error:
            BagFolders(dataset.path).set_aside(path)
            return Recovered(name, "lost", lost=(f"{error} The bag is in bags/damaged.",))
        stopped = rig.announced[name].end is not None
        try:
            if take.sim:
                search = Surroundings(path, self.assets).assets
                dataset.assets.add(search.read_all(take.sim.scene.assets).values())
            if not stopped and not dataset.annotation(name).verdict:
                owner.judge(name, "reject")
            with _replacing(dataset.take_folder(name)):
                try:
                    build_take(dataset, rig, take, self.video_size)
                except NoGlError:
                    build_take(dataset, rig, take.with_problem(f"{NO_VIDEO}there is no GL"), None)
            owner.note(name)
            meta = dataset.meta(name)
        except DemoforgeError as error:
            return Recovered(name, "failed", lost=(str(error),))
        lost = [_CUT_OFF if text.startswith("cut off") else text for text in meta.problems]
        partial = not stopped or bag.damage or meta.losses
        return Recovered(
            name, "partial" if partial else "whole", meta.duration_s, meta.verdict, tuple(lost)
        )


@contextmanager
def bags_locked(folders: BagFolders) -> Iterator[None]:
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


@contextmanager
def _replacing(take: Path) -> Iterator[None]:
    """The old take, if there is one, comes back unless a new one is made."""
    aside = take.with_name(f".{take.name}.old{PARTIAL}")
    if take.exists():
        take.rename(aside)
    try:
        yield
    finally:
        if aside.exists() and not take.exists():
            aside.rename(take)
        remove(aside)
