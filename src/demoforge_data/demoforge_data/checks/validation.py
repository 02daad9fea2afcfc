"""Runs every check over a dataset."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from demoforge_core.documents import Asset
from demoforge_core.errors import DemoforgeError
from demoforge_data.checks import files, timing, values
from demoforge_data.checks.findings import Issue, Subject, Validation
from demoforge_data.dataset import Dataset
from demoforge_data.metadata import IN_PROGRESS, METADATA
from demoforge_data.take import VECTORS

CHECKS: tuple[Callable[[Subject], Iterator[Issue]], ...] = (
    files.stray_files,
    files.video_frames,
    values.declared_counts,
    values.unequal_columns,
    values.non_finite,
    timing.time_backwards,
    timing.gaps,
)


def validate(dataset: Dataset) -> Validation:
    names = dataset.take_names()
    issues, warnings = list(_metadata(dataset, names)), []
    assets: dict[str, tuple[str, Asset]] = {}
    videos = 0
    for name in names:
        folder = dataset.take_folder(name)
        try:
            stored = dataset.stored(name)
            subject = Subject(folder, stored.take(), stored.tables)
        except DemoforgeError as error:
            issues.append(Issue(str(error), VECTORS, take=name, check="unreadable"))
            continue
        for check in CHECKS:
            issues += [replace(issue, take=name, check=check.__name__) for issue in check(subject)]
        take = subject.take
        warnings += [Issue(text, take=name, check="problems") for text in take.meta.problems]
        videos += len(take.cameras)
        for file_name, asset in take.sim.scene.assets.items() if take.sim else ():
            assets.setdefault(file_name, (name, asset))
    for file_name, (name, asset) in assets.items():
        try:
            dataset.assets.read(file_name, asset)
        except DemoforgeError as error:
            issues.append(Issue(str(error), "assets", take=name, check="assets"))
    counts = {"takes": len(names), "videos": videos, "assets": len(assets)}
    return Validation(dataset.path, counts, issues, warnings)


def _metadata(dataset: Dataset, names: list[str]) -> Iterator[Issue]:
    try:
        metadata = dataset.metadata()
    except DemoforgeError as error:
        yield Issue(str(error), check="metadata")
        return
    declared = {take.name for take in metadata.takes}
    for name in sorted(declared - set(names)):
        yield Issue(f"{METADATA} lists it, but it is not in takes/", take=name, check="metadata")
    # An owner lists a take a moment after it appears.
    for name in () if metadata.status in IN_PROGRESS else sorted(set(names) - declared):
        yield Issue(
            f"it is in takes/, but {METADATA} does not list it", take=name, check="metadata"
        )
