"""Chooses how a bag becomes takes: by a mapping, by our own take events, or not at all."""

from collections.abc import Sequence
from pathlib import Path

from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.video.h264 import DEFAULT_SIZE, Size
from demoforge_formats.rosbag2.bare import BareBag
from demoforge_formats.rosbag2.mapped.mapping import load_mapping
from demoforge_formats.rosbag2.mapped.source import MappedSource
from demoforge_formats.rosbag2.rig import RigSource
from demoforge_record.bags.bag import Bag
from demoforge_record.take_builder.rig_bag import RigBag, rig_namespaces
from demoforge_record.take_builder.surroundings import BagContext


def open_bag(
    path: Path,
    mapping: Path | None = None,
    assets: Sequence[Path] = (),
    video_size: Size | None = DEFAULT_SIZE,
    namespace: str | None = None,
) -> TakeSource:
    """Open a bag in place. Without a mapping, only one with our `take/events` has takes.

    `assets` are more folders to search for a simulated scene's files. `video_size` is that of
    simulated cameras, since recorded images keep theirs. With None, there are no videos at all.
    `namespace` chooses one of several rigs.
    """
    # Before the bag, which may take minutes to read.
    mapped = load_mapping(mapping) if mapping else None
    bag = Bag(path)
    if mapping and mapped:
        return MappedSource(bag, mapped, mapping, with_video=video_size is not None)
    if namespace is not None or len(rig_namespaces(bag)) == 1:
        rig = RigBag(bag, namespace)
        if rig.announced or namespace is not None:
            return RigSource(bag, rig, BagContext(path, assets), video_size)
    return BareBag(bag)
