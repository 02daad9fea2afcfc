"""A folder of ROS 1 bags. One mapping serves them all, and each becomes a take."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import Image
from demoforge_formats.rosbag2.bare import BareBag
from demoforge_formats.rosbag2.mapped.mapping import load_mapping
from demoforge_formats.rosbag2.mapped.source import MappedSource
from demoforge_record.bags.bag import Bag


class BagCollection(TakeSource):
    format = "rosbag1"

    def __init__(self, path: Path, bags: list[Path], file: Path, with_video: bool) -> None:
        self.path = path
        self._names = [bag.name for bag in bags]
        mapping = load_mapping(file)

        @lru_cache(maxsize=1)
        def source(name: str) -> MappedSource:
            return MappedSource(Bag(path / name), mapping, file, with_video)

        self._source = source

    def take_names(self) -> list[str]:
        return self._names

    def read(self, name: str) -> Take:
        return self._source(name).read(name)

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        return self._source(name).frames(name, camera)


def open_collection(
    path: Path, bags: list[Path], mapping: Path | None, with_video: bool
) -> TakeSource:
    """Open a folder's bags. Without a mapping, the first stands for them all, and proposes one."""
    return BagCollection(path, bags, mapping, with_video) if mapping else BareBag(Bag(bags[0]))
