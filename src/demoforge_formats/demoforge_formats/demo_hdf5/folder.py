"""Finds the HDF5 files that a path stands for: itself, or those in its folder."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from demoforge_data.files.confinement import UnreadableError, open_hdf5
from demoforge_data.files.litter import entries
from demoforge_data.take.contents import VECTORS
from demoforge_formats.imports.signatures import HDF5_SUFFIXES, holds_takes, is_hdf5


def hdf5_files(path: Path) -> list[Path]:
    """List a file alone, or a folder's files by their numbers. A dataset or a take has none."""
    if not os.path.isdir(path):  # noqa: PTH112 (pathlib raises for a name that is too long)
        return [path] if is_hdf5(path) else []
    if not os.access(path, os.R_OK | os.X_OK) or os.path.lexists(path / VECTORS):
        return []
    files = [file for file in entries(path) if file.suffix.lower() in HDF5_SUFFIXES]
    return [] if files and holds_takes(path) else sorted(files, key=_natural_order)


def first_readable_is(files: Sequence[Path], recognises: Callable[[Any], bool]) -> bool:
    """Put a question to the first of the files that opens. If none does, the answer is no."""
    for path in files:
        try:
            with open_hdf5(path) as file:
                return recognises(file)
        except UnreadableError:
            continue
    return False


def _natural_order(file: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", file.name)]
