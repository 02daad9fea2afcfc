"""A `teleop record` dataset that has no takes, or is to get others by a mapping."""

import os

from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.dataset.metadata import IN_PROGRESS
from demoforge_data.dataset.reader import DatasetReader
from demoforge_formats.base import ReadOptions
from demoforge_formats.rosbag2.bare import BareBag
from demoforge_formats.rosbag2.base import BagSource
from demoforge_formats.rosbag2.reader import open_bag
from demoforge_record.bags.session import session_bag


class _Session(BareBag):
    """The bag, held against what its dataset says of it."""

    def __init__(self, source: BagSource, dataset: DatasetReader) -> None:
        super().__init__(source._bag)
        self._source = source
        self.path = dataset.path
        self._stated = dataset.metadata().model_dump(mode="json")

    def issues(self) -> list[str]:
        counts, asked = self._bag.counts, self._stated.get("topics")
        names = map(str, asked) if isinstance(asked, list) else ()
        silent = [f"nothing was recorded on {name}." for name in names if not counts[name]]
        if not (silent or counts):
            return [*super().issues(), "the bag is empty."]
        return super().issues() + silent

    def warnings(self) -> list[str]:
        status = self._stated["status"]
        unfinished = [] if status == "complete" else [f"its status is {status}."]
        return unfinished + self._source.warnings()

    def details(self) -> dict[str, object]:
        keys = ("name", "created", "kind", "status", "run_id")
        return {key: self._stated.get(key, "") for key in keys} | self._source.details()


def open_session(dataset: DatasetReader, options: ReadOptions) -> TakeSource | None:
    """Open the one bag of a finished `teleop record` dataset. Return None for any other."""
    mapping = options.mapping
    bag = session_bag(dataset.path)
    if not os.path.isdir(bag) or dataset.metadata().status in IN_PROGRESS:  # noqa: PTH112
        return None
    source = open_bag(bag, mapping, options.assets, options.video_size, options.namespace)
    if isinstance(source, BagSource) and not (mapping or source.take_names()):
        return _Session(source, dataset)
    return source
