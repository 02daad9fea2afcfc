"""Counts what a dataset, or another tool's files, hold."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.dataset.metadata import TakeSummary
from demoforge_data.take.contents import Take


def summarise_foreign(source: TakeSource) -> tuple[list[TakeSummary], list[str]]:
    """Read each demonstration. Return a summary of each, and the names of all their streams."""
    takes, streams = [], set()
    for name in source.take_names():
        try:
            take = source.read(name)
        except DemoforgeError as error:
            takes.append(TakeSummary(name=name, problems=(str(error),)))
        else:
            takes.append(TakeSummary.of(name, take.meta))
            streams.update(_streams(take))
    return takes, sorted(streams)


def count_takes(takes: Sequence[TakeSummary]) -> dict[str, int]:
    return {
        "takes": len(takes),
        "kept": sum(take.verdict == "keep" for take in takes),
        "successful": sum(bool(take.success) for take in takes),
    }


def measure_totals(path: Path, takes: Sequence[TakeSummary]) -> dict[str, float]:
    """Sum the seconds, files and bytes. A link counts as itself, wherever it leads."""
    below = [Path(folder, name) for folder, _, names in os.walk(path) for name in names]
    sizes = [path.stat().st_size] if path.is_file() else []
    for file in below:
        # A recorder may be moving it.
        with suppress(OSError):
            sizes.append(file.lstat().st_size)
    duration_s = sum(take.duration_s for take in takes)
    return {"duration_s": duration_s, "files": len(sizes), "bytes": sum(sizes)}


def _streams(take: Take) -> list[str]:
    arms = [f"{arm}/{k}" for arm, held in take.arms.items() for k, s in vars(held).items() if s]
    others = {"cameras": [*take.cameras], "objects": [*take.objects], "channels": [*take.channels]}
    return arms + [f"{kind}/{name}" for kind, names in others.items() for name in names]
