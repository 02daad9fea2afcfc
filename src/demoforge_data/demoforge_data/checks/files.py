"""Checks of the files in a take's folder."""

from collections.abc import Iterator

from demoforge_core.errors import DemoforgeError
from demoforge_data.checks.findings import Issue, Subject
from demoforge_data.take import VECTORS, VIDEO
from demoforge_data.video import probe


def stray_files(subject: Subject) -> Iterator[Issue]:
    expected = {VECTORS, *map(VIDEO.format, subject.take.cameras)}
    for path in sorted(subject.folder.iterdir()):
        if path.name not in expected:
            yield Issue("this file does not belong to the take", path.name)


def video_frames(subject: Subject) -> Iterator[Issue]:
    for camera, frames in subject.take.cameras.items():
        path = subject.folder / VIDEO.format(camera)
        if not path.is_file():
            yield Issue("the file is missing", path.name)
            continue
        try:
            video = probe(path)
        except DemoforgeError as error:
            yield Issue(str(error).removeprefix(f"{path}: "), path.name)
            continue
        if video.frames != len(frames):
            yield Issue(f"it has {video.frames} frames but its table has {len(frames)}", path.name)
