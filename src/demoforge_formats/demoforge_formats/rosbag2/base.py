"""What can be said of any bag, whatever is made of it."""

from demoforge_core.streams.samples import NS
from demoforge_data.dataset.foreign import TakeSource
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.listing import storage_suffix

_STORAGE_NAMES = {".mcap": "mcap", ".db3": "sqlite3"}


class BagSource(TakeSource):
    format = "rosbag2"

    def __init__(self, bag: Bag) -> None:
        self.path = bag.path
        self._bag = bag

    def issues(self) -> list[str]:
        listing, count = self._bag.listing, self._bag.counts.total()
        issues = [*map(str, self._bag.damage), *filter(None, [listing.fault])]
        if listing.declared_count not in (None, count):
            issues.append(
                f"{self.path}: metadata.yaml declares {listing.declared_count} messages, "
                f"and {count} can be read."
            )
        return issues

    def details(self) -> dict[str, object]:
        bag = self._bag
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
