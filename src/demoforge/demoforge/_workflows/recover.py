"""Rebuilds takes from bags after a crash."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from demoforge._workflows.arguments import PathLike, workflow
from demoforge._workflows.inputs import asset_folders
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge_data.dataset.catalog import find_dataset
from demoforge_data.video.h264 import Size
from demoforge_record.take_builder.rebuild import RecoveredTake
from demoforge_record.take_builder.recovery import Recovery, usual_video_size


@dataclass(frozen=True)
class RecoverResult:
    path: Path
    takes: list[RecoveredTake]
    """What became of each take that needed mending."""


@workflow
def recover(
    dataset: PathLike = "latest",
    *,
    video: bool = True,
    video_size: str | None = None,
    assets: Sequence[PathLike] = (),
    progress: ProgressCallback | None = None,
) -> RecoverResult:
    """Rebuild a recording's takes from its bags, and say what was lost.

    Args:
        video_size: Of rendered videos. By default, as in the other takes.
    """
    found = find_dataset(str(dataset)).whole()
    folders = asset_folders([Path(folder) for folder in assets])
    size = Size.parse(video_size) if video_size else usual_video_size(found)
    show = partial(ProgressReporter(progress).update, "recovering")
    return RecoverResult(found.path, Recovery(found, size if video else None, folders, show).run())
