"""Registers the bags of ROS 2 and ROS 1."""

from pathlib import Path

from demoforge_data.dataset.foreign import TakeSource
from demoforge_formats.base import Format, ReadOptions
from demoforge_formats.imports.signatures import holds_takes
from demoforge_record.bags.listing import is_bag, ros1_bags


class BagFormat(Format):
    accepts = ("mapping", "namespace")

    def open(self, path: Path, options: ReadOptions) -> TakeSource | None:
        # A bag's file that was left in a dataset does not make the dataset a bag.
        if not (is_bag(path) or ros1_bags(path)) or holds_takes(path):
            return None
        if not is_bag(path):
            from demoforge_formats.rosbag2.collection import open_collection

            with_video = options.video_size is not None
            return open_collection(path, ros1_bags(path), options.mapping, with_video)
        from demoforge_formats.rosbag2.reader import open_bag

        return open_bag(
            path, options.mapping, options.assets, options.video_size, options.namespace
        )
