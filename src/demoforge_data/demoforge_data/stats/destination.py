"""Where the files that describe a dataset go, and what they may replace."""

import os
from collections.abc import Iterable
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import Dataset
from demoforge_data.files.durable import staged
from demoforge_data.stats.measuring import GENERATOR

STATS = "dataset_stats.json"
DICTIONARY = "DATA_DICTIONARY.md"
PAGE = "report.html"

_OPENINGS = {STATS: b"{", DICTIONARY: b"<!--", PAGE: b"<!doctype html>"}
_HEAD_BYTES = 256


def claim_own(dataset: Dataset, kind: str) -> Path:
    """The dataset's own file of a kind. An earlier one is replaced, unless it is not ours."""
    path = dataset.path / kind
    if os.path.lexists(path) and not _is_ours(path, kind):
        raise DemoforgeError(
            f"{path} was not written by demoforge, so it stays. Move it, or give --out."
        )
    if not os.access(dataset.path, os.W_OK):
        raise DemoforgeError(f"{dataset.path} is read-only. Give --out.")
    return path


def claim_out(dataset: Dataset, kind: str, path: Path, whole: bool, force: bool) -> Path:
    """`path`, once it is known that writing a file of that kind there loses nothing."""
    root, folder = dataset.path.resolve(), Path(os.path.realpath(path.parent))
    if folder.is_relative_to(root) and (below := folder.relative_to(root).parts):
        if below[0] in ("takes", "annotations", "assets", "bags", *dataset.whole().take_names()):
            raise DemoforgeError(f"--out {path} is among the dataset's own data. Name another.")
    elif folder == root and path.name in _OPENINGS and not whole:
        raise DemoforgeError(
            f"--out {path} is where the whole dataset is described, and this is only some of its "
            "takes. Name another."
        )
    if os.path.lexists(path) and not _is_ours(path, kind):
        raise DemoforgeError(
            f"{path} exists and is not a {kind} of demoforge's, so even --force leaves it. "
            "Name a new one."
        )
    if os.path.lexists(path) and not force:
        raise DemoforgeError(f"{path} exists. Name a new one, or replace it with --force.")
    return path


def write_text(path: Path, pieces: Iterable[str]) -> None:
    """Whole or not at all. A name that is not UTF-8 is written with escapes."""
    with (
        staged(path) as partial,
        partial.open("x", encoding="utf-8", errors="backslashreplace") as file,
    ):
        file.writelines(pieces)


def _is_ours(path: Path, kind: str) -> bool:
    try:
        if path.is_symlink() or not path.is_file():
            return False
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return False
    return head.startswith(_OPENINGS[kind]) and GENERATOR.encode() in head
