"""Removes the bags that their takes have made unnecessary."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.checks import validate
from demoforge_data.checks.thresholds import Thresholds
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.confinement import confined
from demoforge_data.files.durable import PARTIAL, remove
from demoforge_data.files.locks import locked
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.folders import BagFolders
from demoforge_ros import topics


@dataclass
class Pruning:
    """Which bags are removed, and which are kept."""

    removed: dict[str, int] = field(default_factory=dict)
    """Each bag's bytes, by its take."""
    kept: dict[str, str] = field(default_factory=dict)
    """Why."""


def prune_bags(
    dataset: DatasetReader,
    limits: Thresholds,
    dry_run: bool = False,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Pruning:
    """Remove the bag of each take that validates as it was recorded."""
    with locked(dataset.path):
        plan = _plan(dataset, limits, progress)
        if not dry_run:
            _remove(dataset, plan)
    return plan


def _plan(
    dataset: DatasetReader, limits: Thresholds, progress: Callable[[int, int], object]
) -> Pruning:
    takes, plan = dataset.take_names(), Pruning()
    bags = BagFolders(dataset.path).finished()
    names, done = [bag.name for bag in bags if bag.name in takes], count(1)

    def advance() -> None:
        progress(next(done), len(names))

    # A trim or a rejection can be undone, and then only the bag could mend what it hid.
    issues = validate(dataset, names, limits, advance=advance, as_recorded=True).issues
    faults = {issue.take: issue.message for issue in reversed(issues)}
    for bag in bags:
        confined(dataset.path, "bags", bag.name)
        if bag.name not in takes:
            plan.kept[bag.name] = "it has no take yet: run `demoforge dataset recover`"
        elif bag.name in faults:
            plan.kept[bag.name] = f"its take does not validate: {faults[bag.name]}"
        elif not dataset.meta(bag.name).cameras and _may_hold_images(bag):
            plan.kept[bag.name] = "its take has no video, so only the bag has the images"
        else:
            plan.removed[bag.name] = sum(file.lstat().st_size for file in bag.rglob("*"))
    return plan


def _remove(dataset: DatasetReader, plan: Pruning) -> None:
    """Remove the bags. Each is renamed first, so that half a bag never has a take's name."""
    for take in plan.removed:
        bag = BagFolders(dataset.path).place(take)
        try:
            remove(bag.rename(bag.with_name(f".{take}{PARTIAL}")))
        except OSError as error:
            raise DemoforgeError(f"{bag}: not removed ({error.strerror}).") from None


def _may_hold_images(bag: Path) -> bool:
    """Whether a bag has an image topic, or cannot be read to find out."""
    try:
        return bool({topics.IMAGE, topics.COMPRESSED_IMAGE} & set(Bag(bag).types.values()))
    except DemoforgeError:
        return True
