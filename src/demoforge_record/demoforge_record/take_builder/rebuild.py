"""Builds one take again from its bag, and loses nothing that the old take still has."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.durable import remove
from demoforge_data.files.litter import entries
from demoforge_data.take.contents import VECTORS, VIDEO, Take
from demoforge_data.take.problems import ProblemCode
from demoforge_data.take.vectors import read_meta
from demoforge_data.video.h264 import Size, probe
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.folders import BagFolders
from demoforge_record.take_builder.process import build_take
from demoforge_record.take_builder.rig_bag import RigBag
from demoforge_record.take_builder.surroundings import BagContext

_CUT_OFF = ProblemCode.LOST.stored("its stop, and up to the last second before the crash")


@dataclass(frozen=True)
class RecoveredTake:
    take: str
    outcome: Literal["whole", "partial", "discarded", "lost", "damaged", "failed"]
    """A `damaged` take has a broken file and no whole bag. One that `failed` is worth a retry."""
    duration_s: float = 0.0
    verdict: str = ""
    lost: tuple[str, ...] = ()
    unmended: bool = False
    """Whether the dataset is left with a fault: a take that is broken, or was there and is gone."""


def rebuild_take(
    owner: DatasetOwner, path: Path, video_size: Size | None, assets: Sequence[Path]
) -> RecoveredTake:
    """Build the take of a finished bag, in place of whatever is left of it.

    Args:
        video_size: Of rendered videos. With None there are none, unless the old take has one.
        assets: More folders to search for the scene's files.
    """
    dataset, name = owner.dataset, path.name
    try:
        rig = RigBag(bag := Bag(path))
        if rig.announced and not (bag.damage or rig.holds(name)):
            others = ", ".join(rig.announced)
            text = f"its bag holds {others} instead. Move {path} away, or import it."
            return RecoveredTake(name, "failed", lost=(text,), unmended=True)
        take = rig.take(name)
    except DemoforgeError as error:
        BagFolders(dataset.path).set_aside(path)
        text, is_broken = f"{error} The bag is in bags/damaged.", dataset.take_folder(name).exists()
        return RecoveredTake(name, "lost", lost=(text,), unmended=is_broken)
    stopped = rig.find(name).end is not None
    try:
        if take.sim:
            search = BagContext(path, assets).assets
            dataset.assets.add(search.read_all(take.sim.scene.assets).values())
        if not stopped and not dataset.annotation(name).verdict:
            owner.judge(name, "reject")
        old_files = _replace(dataset, rig, take, video_size, bag_is_whole=not bag.damage)
        owner.note(name)
        meta = dataset.meta(name)
    except DemoforgeError as error:
        return RecoveredTake(name, "failed", lost=(str(error),), unmended=True)
    lost = [_CUT_OFF if ProblemCode.CUT_OFF.labels(text) else text for text in meta.problems]
    if old_files:
        lost.append(f"the take's old files are in {old_files.relative_to(dataset.path)}")
    partial = not stopped or bag.damage or meta.losses
    return RecoveredTake(
        name, "partial" if partial else "whole", meta.duration_s, meta.verdict, tuple(lost)
    )


def _replace(
    dataset: DatasetReader, rig: RigBag, take: Take, video_size: Size | None, bag_is_whole: bool
) -> Path | None:
    """Save the take. Return where the old one's files are, if the new one may lack anything."""
    folder = dataset.take_folder(take.meta.take_name)
    if not folder.exists():
        build_take(dataset, rig, take, video_size)
        return None
    with suppress(DemoforgeError):
        origin = {"merged_from": read_meta(folder / VECTORS).merged_from}
        take = replace(take, meta=take.meta.model_copy(update=origin))
    video_size = video_size or _size_of_an_intact_video(folder)
    # Not under a temporary name, which the next owner would remove if this process were killed.
    try:
        old = BagFolders(dataset.path).set_aside(folder, suffix=".take")
    except OSError as error:
        raise DemoforgeError(f"{folder}: cannot be moved ({error.strerror}).") from None
    try:
        build_take(dataset, rig, take, video_size)
        is_superseded = bag_is_whole and _names(old) <= _names(folder)
        if is_superseded:
            remove(old)
    finally:
        if not folder.exists():
            folder.parent.mkdir(exist_ok=True)
            old.rename(folder)
        with suppress(OSError):
            old.parent.rmdir()
    return None if is_superseded else old


def _size_of_an_intact_video(take: Path) -> Size | None:
    for video in sorted(take.glob(VIDEO.format("*"))):
        with suppress(DemoforgeError):
            return probe(video).size
    return None


def _names(folder: Path) -> set[str]:
    return {path.name for path in entries(folder)}
