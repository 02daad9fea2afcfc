"""Checks of the files that a take consists of."""

import filecmp
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_data.checks.cameras import same_video_issue
from demoforge_data.checks.causes import Cause
from demoforge_data.checks.findings import CheckedTake, Issue, Skipped, time_at
from demoforge_data.checks.timing import gaps_in, mean_rate
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.litter import entries
from demoforge_data.take.checksums import VectorsFile, checksums_beside
from demoforge_data.take.contents import DEPTH, LIDAR, VECTORS, VIDEO
from demoforge_data.take.depth import depth_times
from demoforge_data.take.lidar import scan_times
from demoforge_data.take.vectors.layout import FRAMES, TIME, frames_group
from demoforge_data.video.h264 import probe


def checksums(dataset: DatasetReader, name: str) -> Iterator[Issue | Skipped]:
    """Find the files that have changed, gone or been added since the take was written."""
    # A file that cannot be opened at all is reported by whatever reads it.
    with suppress(DemoforgeError, OSError):
        path = dataset.take_file(name, VECTORS)
        if not path.is_file():
            return
        vectors = VectorsFile(path.read_bytes())
        if not vectors.user_block:
            yield Skipped("checksums", "the take was written without them")
            return
        if not vectors.is_as_written():
            yield _changed(VECTORS, "it has changed since it was written, by its checksum")
        found = checksums_beside(path) if vectors.checksums else {}
        for file, written in vectors.checksums.items():
            if file in found and found[file] != written:
                grown = found[file].size - written.size
                how = f", and is {abs(grown):,} bytes {'longer' if grown > 0 else 'shorter'}"
                message = "it has changed since it was written, by its checksum"
                yield _changed(file, message + how if grown else message)
            elif file not in found and file != VECTORS:
                yield _changed(file, "the file is missing, though the take has its checksum")
        for file in sorted(found.keys() & {DEPTH, LIDAR} - vectors.checksums.keys()):
            yield _changed(file, "it has no checksum, so it was added after the take was written")


def _changed(file: str, message: str) -> Issue:
    return Issue(message, file, check="checksums", cause=Cause.CHANGED)


def identical_videos(dataset: DatasetReader, name: str, cameras: Sequence[str]) -> Iterator[Issue]:
    for pair in combinations(cameras, 2):
        first, second = (dataset.video(name, camera) for camera in pair)
        if filecmp.cmp(first, second, shallow=False):
            yield same_video_issue(first.name, second.name)


def folder_contents(dataset: DatasetReader, name: str, checked: CheckedTake) -> Iterator[Issue]:
    cameras = checked.even.cameras()
    present = {path.name for path in entries(dataset.take_folder(name))}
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
    file, columns = VIDEO.format(camera), checked.even.tables[camera + FRAMES]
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
