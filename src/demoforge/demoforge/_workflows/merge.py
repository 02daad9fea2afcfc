"""Joins datasets into a new one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from demoforge._workflows.arguments import PathLike, optional_path, workflow
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge._workflows.usage import UsageError
from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain
from demoforge_data.dataset import merge as merging
from demoforge_data.dataset.catalog import find_dataset, new_path
from demoforge_data.dataset.destination import DatasetOutput


@dataclass(frozen=True)
class MergeResult:
    path: Path
    takes: dict[str, str]
    """For each new take's name, the dataset and the take that it came from."""
    unreadable: dict[str, str]
    """For each take that was left out, the reason."""
    duplicates: dict[str, str]
    """For each take that was left out because it repeats another, that other."""
    differences: list[str]


class DatasetsDifferError(DemoforgeError):
    """The datasets have other tasks, robots or cameras. `differences` has a line for each."""

    def __init__(self, differences: list[str]) -> None:
        lines = "".join(f"\n  {plain(line)}" for line in differences)
        super().__init__(f"they differ, and --allow-differences was not given:{lines}")
        self.differences = differences


@workflow
def merge(
    datasets: Sequence[PathLike],
    *,
    allow_differences: bool = False,
    out: PathLike | None = None,
    force: bool = False,
    progress: ProgressCallback | None = None,
) -> MergeResult:
    """Copy two or more datasets into a new one. A take that cannot be read is left out.

    Raises:
        DatasetsDifferError: Unless `allow_differences` is given.
        DemoforgeError: Even then, if a take has numbers whose units are unknown.
    """
    if len(datasets) < 2:
        raise UsageError("name at least two datasets.")
    found = [find_dataset(str(query)) for query in datasets]
    folders = [each.take_folder(name).resolve() for each in found for name in each.take_names()]
    if len(set(folders)) < len(folders):
        raise DemoforgeError("one dataset is named twice. Name each once.")
    path = optional_path(out) or new_path("merged")
    output = DatasetOutput(path, force, sources=[each.path for each in found])
    merging.refuse_unmergeable(found)
    differences = merging.differences(found)
    if differences and not allow_differences:
        raise DatasetsDifferError(differences)
    advance = ProgressReporter(progress).counter("merging", len(folders))
    merged = merging.merge(found, output, advance)
    return MergeResult(path, merged.takes, merged.unreadable, merged.duplicates, differences)
