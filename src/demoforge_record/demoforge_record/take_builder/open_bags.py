"""Puts each bag that a dead recorder left open where it belongs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.samples import NS
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.files.durable import remove
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.folders import BagFolders
from demoforge_record.bags.mending import is_only_cut_off, write_mended
from demoforge_record.take_builder.events import AnnouncedTake
from demoforge_record.take_builder.rig_bag import RigBag

_SHORTEST_NS = NS // 10


@dataclass(frozen=True)
class ClosedBag:
    take: str
    outcome: Literal["stopped", "cut off", "discarded", "lost"]
    note: str = ""


def close_open_bags(owner: DatasetOwner) -> Iterator[ClosedBag]:
    """Close each open bag, while holding the bags' lock. A take that nobody stopped is rejected."""
    folders = BagFolders(owner.dataset.path)
    for path in folders.open():
        try:
            yield _close(owner, folders, path)
        except OSError as error:
            raise DemoforgeError(f"{path}: cannot be closed ({error.strerror}).") from None


def apply_rejections(owner: DatasetOwner) -> None:
    """Annotate each take that the recorder has left a note of rejection for."""
    for note in BagFolders(owner.dataset.path).rejections():
        owner.judge(note.stem, "reject")
        remove(note)


def _close(owner: DatasetOwner, folders: BagFolders, path: Path) -> ClosedBag:
    name, bag, take = path.name, *_read(path)
    if not (bag and take) or bag.last_ns - take.start_received_ns < _SHORTEST_NS:
        aside = folders.set_aside(path).relative_to(folders.dataset)
        damaged = bag and not take and not is_only_cut_off(bag)
        why = (
            "the bag is damaged where the take starts" if damaged else "none of it reached the disk"
        )
        return ClosedBag(name, "lost", f"{why}; the rest is in {aside}")
    if take.end is None:
        owner.judge(name, "reject")
    destination = folders.place(name, take.discarded)
    # It may be there from an earlier try that was cut short just after this.
    if not destination.exists():
        write_mended(bag, destination)
    elif Bag(destination).counts != bag.counts:
        raise DemoforgeError(f"{path} and {destination} are different bags. Move one away.")
    if is_only_cut_off(bag):
        remove(path)
        folders.abandon(name)
    else:
        folders.set_aside(path)
    return ClosedBag(name, "discarded" if take.discarded else "stopped" if take.end else "cut off")


def _read(path: Path) -> tuple[Bag | None, AnnouncedTake | None]:
    with suppress(DemoforgeError):
        return (bag := Bag(path)), RigBag(bag).announced.get(path.name)
    return None, None
