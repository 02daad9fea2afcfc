"""Frees the room that the bags of sound takes use."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from demoforge._workflows.arguments import PathLike, optional_path, workflow
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge_data.checks.thresholds import load_thresholds
from demoforge_data.dataset.catalog import find_dataset
from demoforge_record.take_builder.prune import prune_bags


@dataclass(frozen=True)
class PruneResult:
    path: Path
    removed: list[str]
    """The takes whose bags were removed, or in a dry run would be."""
    freed_bytes: int
    kept: dict[str, str]
    """For each bag that stays, the reason."""


@workflow
def prune(
    dataset: PathLike,
    *,
    thresholds: PathLike | None = None,
    dry_run: bool = False,
    progress: ProgressCallback | None = None,
) -> PruneResult:
    """Remove the bags of the takes that pass validation as they were recorded."""
    found, limits = find_dataset(str(dataset)), load_thresholds(optional_path(thresholds))
    show = partial(ProgressReporter(progress).update, "checking")
    plan = prune_bags(found, limits, dry_run, show)
    return PruneResult(found.path, list(plan.removed), sum(plan.removed.values()), plan.kept)
