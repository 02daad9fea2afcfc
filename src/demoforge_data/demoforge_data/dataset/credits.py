"""Keeps a source's README and licence with the takes that are made from it."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.metadata import METADATA
from demoforge_data.files.confinement import confined
from demoforge_data.files.durable import staged

PAPERS = re.compile(r"(readme|licen[cs]e|copying|notice|citation)(\.\w+)?", re.IGNORECASE)
_CREDITS = "credits"


def keep_credits(source: Path, dataset: Path) -> None:
    """Copy a source's papers into `credits/<source>/`, with those that it was keeping itself."""
    # A download's papers are beside its file.
    home = source.parent if source.is_file() and (source.parent / METADATA).exists() else source
    for folder in (home, *sorted(home.glob(f"{_CREDITS}/*/"))):
        if not (papers := _papers(home, folder)):
            continue
        # A hidden folder would not be uploaded.
        destination = dataset / _CREDITS / (folder.resolve().name.lstrip(".") or "source")
        while destination.exists():
            destination = destination.with_name(f"{destination.name}_")
        with staged(destination) as partial:
            partial.mkdir()
            for paper in papers:
                shutil.copyfile(paper, partial / paper.name)


def _papers(home: Path, folder: Path) -> list[Path]:
    found = []
    for path in folder.glob("*"):
        with suppress(DemoforgeError):
            if PAPERS.fullmatch(path.name) and confined(home, path.relative_to(home)).is_file():
                found.append(path)
    return found
