"""Writes a replay's frames as PNG files."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from demoforge._workflows.progress import ProgressReporter
from demoforge_core.config.base import as_name
from demoforge_data.files.output import Output
from demoforge_data.files.output_kind import OutputKind


class FrameRenderer(Protocol):
    def frames(self, every: int) -> range: ...

    def render(self, cameras: Sequence[str], frames: range, folder: Path) -> Iterator[Path]: ...


class FramesKind(OutputKind):
    """Frames may share any folder. Only earlier frames of the same cameras are replaced."""

    noun = "a folder"
    usable_unfinished = True

    def __init__(self, cameras: Sequence[str]) -> None:
        names = "|".join(re.escape(as_name(camera)) for camera in cameras)
        self._frame = re.compile(rf"({names})_\d{{6}}\.png")

    def recognises(self, path: Path) -> bool:
        return path.is_dir()

    def own_entries(self, folder: Path) -> list[str]:
        files = (entry.name for entry in folder.iterdir() if entry.is_file())
        return [name for name in files if self._frame.fullmatch(name)]


def write_frames(
    player: FrameRenderer,
    cameras: Sequence[str],
    every: int,
    out: Path,
    force: bool,
    reporter: ProgressReporter,
) -> int:
    """Render every `every`th frame of each camera, and return the number of files."""
    output, frames = Output(out, FramesKind(cameras), force), player.frames(every)
    total = len(frames) * len(cameras)
    with output.writing() as folder:
        advance = reporter.counter("rendering", total)
        for _ in player.render(cameras, frames, folder):
            advance()
    return total
