"""Finds the bags that their takes have made unnecessary."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.checks import validate
from demoforge_data.checks.thresholds import Thresholds
from demoforge_data.dataset.reader import Dataset
from demoforge_data.files.confinement import confined
from demoforge_data.files.durable import PARTIAL, remove
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.folders import BagFolders
from demoforge_ros import topics


@dataclass
class Pruning:
    removed: dict[str, int] = field(default_factory=dict)
    """Each bag's bytes, by its take."""
    kept: dict[str, str] = field(default_factory=dict)
    """Why."""


def plan_pruning(dataset: Dataset, limits: Thresholds, advance: Callable[[], None]) -> Pruning:
    takes, plan = dataset.take_names(), Pruning()
    bags = BagFolders(dataset.path).finished()
    found = validate(
        dataset, [bag.name for bag in bags if bag.name in takes], limits, True, advance
    )
    # A rejected take's issues are only warnings, but it can be kept again.
    faults = {f.take: f.message for f in reversed(found.findings) if not f.warning or f.excused}
    for bag in bags:
        confined(dataset.path, "bags", bag.name)
        if bag.name not in takes:
            plan.kept[bag.name] = "it has no take yet: run `demoforge dataset recover`"
        elif bag.name in faults:
            plan.kept[bag.name] = f"its take does not validate: {faults[bag.name]}"
        elif not dataset.meta(bag.name).cameras and _has_pictures(bag):
            plan.kept[bag.name] = "its take has no video, so only the bag has the pictures"
        else:
            plan.removed[bag.name] = sum(file.lstat().st_size for file in bag.rglob("*"))
    return plan


def remove_bags(dataset: Dataset, plan: Pruning) -> None:
    """Hold the dataset's lock. Half a bag is never left under its own name."""
    for take in plan.removed:
        bag = BagFolders(dataset.path).place(take)
        try:
            remove(bag.rename(bag.with_name(f".{take}{PARTIAL}")))
        except OSError as error:
            raise DemoforgeError(f"{bag}: not removed ({error.strerror}).") from None


def _has_pictures(bag: Path) -> bool:
    with suppress(DemoforgeError):
        return bool({topics.IMAGE, topics.COMPRESSED_IMAGE} & set(Bag(bag).types.values()))
    return False
