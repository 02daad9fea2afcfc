"""Builds the takes that a session's bag holds, in its dataset, on behalf of that one's owner."""

import sys
from functools import partial
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.session import session_bag
from demoforge_data.take.writer import save_take
from demoforge_data.video.h264 import Size
from demoforge_formats.rosbag2.bare import BareBag
from demoforge_formats.rosbag2.reader import open_bag
from demoforge_formats.rosbag2.session import SessionSource


def build_takes(dataset: DatasetReader, video_size: Size | None) -> None:
    """Build a session's takes. One that cannot be built is reported, and stays in the bag."""
    source = open_bag(session_bag(dataset.path), video_size=video_size)
    if isinstance(source, BareBag):
        source = SessionSource(source.bag, dataset)
    try:
        names, warnings = source.take_names(), source.warnings()
    except DemoforgeError as error:
        names, warnings = [], [f"no take was built: {error}"]
    for warning in warnings:
        print(warning)
    for name in names:
        try:
            take = source.read(name)
            dataset.assets.add(source.assets(take))
            save_take(dataset, take, partial(source.write_videos, name))
        except DemoforgeError as error:
            print(f"{name} is left out: {error}")
        else:
            print(f"Built {take.meta.take_name}")


def _main(dataset: str, video_size: str) -> None:
    try:
        build_takes(DatasetReader(Path(dataset)), Size.parse(video_size) if video_size else None)
    except DemoforgeError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    _main(*sys.argv[1:])
