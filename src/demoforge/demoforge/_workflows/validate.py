"""Validates a dataset, a tree of stills, or another tool's files in place."""

from pathlib import Path

from demoforge._workflows.inputs import find_images, open_any
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge_data import checks
from demoforge_data.dataset.reader import DatasetReader
from demoforge_formats.base import ReadOptions


def validate_any(
    query: str,
    thresholds: Path | None,
    mapping: Path | None,
    decode: bool,
    progress: ProgressCallback | None,
) -> checks.Validation:
    if tree := find_images(query):
        return tree.validate()
    limits = checks.load_thresholds(thresholds)
    found = open_any(query, ReadOptions(mapping, video_size=None))
    advance = ProgressReporter(progress).counter("validate", len(found.take_names()))
    if isinstance(found, DatasetReader):
        return checks.validate(found, None, limits, decode, advance)
    return checks.validate_source(found, limits, decode, advance)
