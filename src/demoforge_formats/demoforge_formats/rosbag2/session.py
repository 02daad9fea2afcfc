"""A `teleop record` dataset that has no takes, or is to get others by a mapping."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from demoforge_core.config.base import as_name
from demoforge_core.streams.documents import take_name
from demoforge_core.streams.samples import NS
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.dataset.metadata import IN_PROGRESS
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.session import session_bag
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import Image
from demoforge_formats.base import ReadOptions
from demoforge_formats.rosbag2.bare import BareBag
from demoforge_formats.rosbag2.mapped.source import MappedSource
from demoforge_formats.rosbag2.reader import open_bag
from demoforge_record.bags.bag import Bag
from demoforge_record.take_builder.rig_bag import rig_namespaces


class SessionSource(BareBag):
    """The bag, held against what its dataset says of it. Plain topics give one take."""

    def __init__(self, bag: Bag, dataset: DatasetReader) -> None:
        super().__init__(bag)
        self.path = dataset.path
        self._stated = dataset.metadata().model_dump(mode="json")

    def take_names(self) -> list[str]:
        return [self.bag.path.name] if self._plain else []

    def read(self, name: str) -> Take:
        if not self._plain:
            return super().read(name)
        take = self._plain.read(name)
        named = {
            "take_name": take_name(1, round(take.meta.started_at.timestamp() * NS)),
            "take_index": 1,
            "task": as_name(self._stated["name"]),
        }
        return replace(take, meta=take.meta.model_copy(update=named))

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        return self._plain.frames(name, camera) if self._plain else iter(())

    def issues(self) -> list[str]:
        counts, asked = self.bag.counts, self._stated.get("topics")
        names = map(str, asked) if isinstance(asked, list) else ()
        silent = [f"nothing was recorded on {name}." for name in names if not counts[name]]
        if not (silent or counts):
            return [*super().issues(), "the bag is empty."]
        return super().issues() + silent

    def warnings(self) -> list[str]:
        status = self._stated["status"]
        unfinished = [] if status in ("complete", *IN_PROGRESS) else [f"its status is {status}."]
        return unfinished + (self._proposal.remarks if self._plain else super().warnings())

    def details(self) -> dict[str, object]:
        keys = ("name", "created", "kind", "status", "run_id")
        return {key: self._stated.get(key, "") for key in keys} | super().details()

    @cached_property
    def _plain(self) -> MappedSource | None:
        # The topics of several rigs would pass for one robot with many arms.
        if not self._proposal.plain or len(rig_namespaces(self.bag)) > 1:
            return None
        return MappedSource(self.bag, self._proposal.plain, self.bag.path, with_video=True)


def open_session(dataset: DatasetReader, options: ReadOptions) -> TakeSource | None:
    """Open the one bag of a finished `teleop record` dataset. Return None for any other."""
    mapping = options.mapping
    bag = session_bag(dataset.path)
    if not os.path.isdir(bag) or dataset.metadata().status in IN_PROGRESS:  # noqa: PTH112
        return None
    source = open_bag(bag, mapping, options.assets, options.video_size, options.namespace)
    return SessionSource(source.bag, dataset) if isinstance(source, BareBag) else source
