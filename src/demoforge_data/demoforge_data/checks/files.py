"""Checks of the files that a take consists of."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_data.checks.findings import CheckedTake, Issue, time_at
from demoforge_data.checks.timing import gaps_in, mean_rate
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.contents import DEPTH, LIDAR, VECTORS, VIDEO
from demoforge_data.take.depth import depth_times
from demoforge_data.take.lidar import scan_times
from demoforge_data.take.vectors.layout import FRAMES, TIME, frames_group
from demoforge_data.video.h264 import probe

_LEFT_BY_MACOS = (".DS_Store", "._")


def folder_contents(dataset: DatasetReader, name: str, checked: CheckedTake) -> Iterator[Issue]:
    cameras = checked.recorded.even().cameras()
    files = (path.name for path in dataset.take_folder(name).iterdir())
    present = {file for file in files if not file.startswith(_LEFT_BY_MACOS)}
    for file in sorted(present - {VECTORS, DEPTH, LIDAR, *map(VIDEO.format, cameras)}):
        yield Issue("this file does not belong to the take", file, check="stray_files")
    if LIDAR in present:
        try:
            scan_times(dataset.take_file(name, LIDAR))
        except DemoforgeError as error:
            yield unreadable(error, LIDAR)
    if DEPTH in present or checked.recorded.meta.record_depth:
        try:
            times = depth_times(dataset.take_file(name, DEPTH))
        except DemoforgeError as error:
            yield unreadable(error, DEPTH)
        else:
            start_s, end_s = checked.window
            for camera, t in times.items():
                found = gaps_in(checked, f"{DEPTH}/{camera}", t[(t >= start_s) & (t <= end_s)])
                yield from (replace(issue, check="gaps") for issue in found)


def video(dataset: DatasetReader, name: str, checked: CheckedTake, camera: str) -> Iterator[Issue]:
    file, columns = VIDEO.format(camera), checked.recorded.even().tables[camera + FRAMES]
    try:
        if not (path := dataset.video(name, camera)).is_file():
            raise DemoforgeError("the file is missing.")
        info, frames = probe(path), frames_group(camera).to_stream(columns)
    except DemoforgeError as error:
        yield unreadable(error, file)
        return
    if info.frames != len(frames):
        message = f"it has {info.frames} frames but its table has {len(frames)}"
        yield Issue(message, file, time_at(columns, info.frames), check="video_frames")
    elif len(rows := np.flatnonzero(frames.index != np.arange(len(frames)))):
        message = f"row {rows[0]} of its table names frame {frames.index[rows[0]]:g}"
        yield Issue(message, file, time_at(columns, rows[0]), check="video_frames")
    rate = mean_rate(columns[TIME])
    if rate and abs(info.fps / rate - 1) > checked.limits.rate_tolerance:
        message = f"it plays at {info.fps:.4g} Hz but its frames came at {rate:.1f} Hz"
        yield Issue(message, file, time_at(columns, 0), check="video_rate")


def unreadable(error: DemoforgeError, file: str) -> Issue:
    """Make the issue of a file that cannot be read. Its message does not repeat the file."""
    return Issue(str(error).rpartition(f"{file}: ")[2], file, check="unreadable")
