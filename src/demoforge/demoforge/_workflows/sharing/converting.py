"""Lets `convert`, which reads takes, read a download in another tool's format."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from demoforge._workflows.inputs import open_any
from demoforge._workflows.progress import ProgressReporter
from demoforge._workflows.sharing.downloaded import find_download, refuse_unfinished
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.durable import PARTIAL
from demoforge_data.files.output import refuse_overlap
from demoforge_formats.imports.copy import import_takes
from demoforge_formats.imports.unread_formats import refuse_unread_format


@contextmanager
def imported_download(
    query: str, out: Path | None, video: bool, reporter: ProgressReporter
) -> Iterator[DatasetReader | None]:
    """Import a download's takes for a while, in order to make `out`. Any other query gives None."""
    refuse_unfinished(query)
    download = find_download(query)
    if os.path.isfile(path := expand_home(query)):  # noqa: PTH113 (the name may be too long)
        refuse_unread_format(path)
    source = open_any(query) if download else None
    if not (download and isinstance(source, TakeSource)):
        yield source if isinstance(source, DatasetReader) else None
        return
    if out:
        refuse_overlap(out, [source.path])
    try:
        aside = tempfile.TemporaryDirectory(PARTIAL, ".", download.path)
    except OSError as error:
        raise DemoforgeError(f"{download.path}: {error.strerror}. Import it first.") from None
    with aside:
        path = Path(aside.name, download.path.resolve().name)
        _import(source, path, download.metadata().name, video, reporter)
        yield DatasetReader(path)


def _import(
    source: TakeSource, path: Path, name: str, video: bool, reporter: ProgressReporter
) -> None:
    names = source.take_names()
    task = (source.read(names[0]).meta.task if names else "") or name
    advance = reporter.counter("reading", len(names))
    imported = import_takes(source, DatasetOutput(path), task, advance, video)
    for take, problem in imported.unreadable.items():
        raise DemoforgeError(
            f"{source.path}, {take}: {problem} `dataset import` leaves such takes out."
        )
