"""What can be said of any bag, whatever is made of it."""

from demoforge_core.streams.samples import NS
from demoforge_data.dataset.foreign import TakeSource
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.listing import storage_suffix
from demoforge_record.bags.storage.base import ROS1

_STORAGE_NAMES = {".mcap": "mcap", ".db3": "sqlite3", ".bag": "ros1"}


class BagSource(TakeSource):
    def __init__(self, bag: Bag) -> None:
        self.format = "rosbag1" if ROS1 in bag.serializations else "rosbag2"
        self.path = bag.path
        self.bag = bag

    def issues(self) -> list[str]:
        listing, count = self.bag.listing, self.bag.counts.total()
        issues = [*map(str, self.bag.damage), *filter(None, [listing.fault])]
        if listing.declared_count not in (None, count):
            issues.append(
                f"{self.path}: metadata.yaml declares {listing.declared_count} messages, "
                f"and {count} can be read."
            )
        return issues

    def details(self) -> dict[str, object]:
        bag = self.bag
        return {
            "storage": _STORAGE_NAMES[storage_suffix(bag.listing.files[0].name)],
            "compression": bag.compression or "none",
            "bag_files": [file.name for file in bag.listing.files],
            "bag_duration_s": (bag.last_ns - bag.first_ns) / NS,
            "message_count": bag.counts.total(),
            "topics": [
                {"name": name, "type": kind, "message_count": bag.counts[name]}
                for name, kind in sorted(bag.types.items())
            ],
        }
