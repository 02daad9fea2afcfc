"""Lets `convert`, which reads takes, read a download in another tool's format."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from demoforge._cli.output import progress_bar
from demoforge._workflows.inputs import open_any
from demoforge._workflows.sharing.downloaded import find_download, refuse_unfinished
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.foreign import Source
from demoforge_data.dataset.owner import refuse_overlap
from demoforge_data.dataset.reader import Dataset
from demoforge_data.files.durable import PARTIAL
from demoforge_formats.imports.copy import import_takes


@contextmanager
def imported_download(query: str, out: Path | None, video: bool) -> Iterator[Dataset | None]:
    """Its takes, imported for a while in order to make `out`. None for any other query."""
    refuse_unfinished(query)
    download = find_download(query)
    source = open_any(query) if download else None
    if not (download and isinstance(source, Source)):
        yield source if isinstance(source, Dataset) else None
        return
    if out:
        refuse_overlap(out, source.path)
    try:
        aside = tempfile.TemporaryDirectory(PARTIAL, ".", download.path)
    except OSError as error:
        raise DemoforgeError(f"{download.path}: {error.strerror}. Import it first.") from None
    with aside:
        path = Path(aside.name, download.path.resolve().name)
        _import(source, path, download.metadata().name, video)
        yield Dataset(path)


def _import(source: Source, path: Path, name: str, video: bool) -> None:
    names = source.take_names()
    task = (source.read(names[0]).meta.task if names else "") or name
    with progress_bar() as bar:
        line = bar.add_task("reading", total=len(names))
        imported = import_takes(source, path, task, lambda: bar.advance(line), video)
    for take, problem in imported.unreadable.items():
        raise DemoforgeError(
            f"{source.path}, {take}: {problem} `dataset import` leaves such takes out."
        )
