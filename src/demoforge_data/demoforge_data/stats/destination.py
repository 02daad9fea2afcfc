"""Where the files that describe a dataset go, and what they may replace."""

import os
from collections.abc import Iterable
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.output import Output
from demoforge_data.files.output_kind import OutputKind
from demoforge_data.stats.measuring import GENERATOR

STATS = "dataset_stats.json"
DICTIONARY = "DATA_DICTIONARY.md"
PAGE = "report.html"
REPORT_FILES = (STATS, DICTIONARY, PAGE)

_OPENINGS = {STATS: b"{", DICTIONARY: b"<!--", PAGE: b"<!doctype html>"}
_HEAD_BYTES = 256


class ReportFileKind(OutputKind):
    """One of `REPORT_FILES`, under any name. Ours say near their start what wrote them."""

    is_file = True

    def __init__(self, name: str) -> None:
        self.noun, self._opening = f"a {name} of demoforge's", _OPENINGS[name]

    def recognises(self, path: Path) -> bool:
        try:
            if path.is_symlink() or not path.is_file():
                return False
            with path.open("rb") as file:
                head = file.read(_HEAD_BYTES)
        except OSError:
            return False
        return head.startswith(self._opening) and GENERATOR.encode() in head


def report_output(
    dataset: DatasetReader,
    name: str,
    out: Path | None = None,
    whole: bool = True,
    force: bool = False,
) -> Output:
    """Settle where one of `REPORT_FILES` goes: at `out`, or else in place of the dataset's own.

    Args:
        whole: Whether it describes every take.
    """
    kind, root = ReportFileKind(name), dataset.path.resolve()
    path = out or dataset.path / name
    folder = Path(os.path.realpath(path.parent))
    data = ("takes", "annotations", "assets", "bags", *dataset.whole().take_names())
    if root in folder.parents and folder.relative_to(root).parts[0] in data:
        raise DemoforgeError(f"--out {path} is among the dataset's own data. Name another.")
    if folder == root and path.name in REPORT_FILES and not whole:
        raise DemoforgeError(
            f"--out {path} is where the whole dataset is described, and this is only some of its "
            "takes. Name another."
        )
    if not out and not os.access(root, os.W_OK):
        raise DemoforgeError(f"{dataset.path} is read-only. Give --out.")
    if os.path.lexists(path) and not out and not kind.recognises(path):
        raise DemoforgeError(
            f"{path} was not written by demoforge, so it stays. Move it, or give --out."
        )
    return Output(path, kind, force or not out)


def write_text(output: Output, pieces: Iterable[str]) -> None:
    """Write a text file whole or not at all. A name that is not UTF-8 is written with escapes."""
    with (
        output.writing() as path,
        path.open("x", encoding="utf-8", errors="backslashreplace") as file,
    ):
        file.writelines(pieces)
