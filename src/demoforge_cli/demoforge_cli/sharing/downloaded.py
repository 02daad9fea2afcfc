"""Finds another tool's files in a download, so that its name will do wherever their path does."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from demoforge_cli.output import plain, progress_bar
from demoforge_core.errors import DemoforgeError
from demoforge_core.share import expand_home
from demoforge_data.catalog import find_dataset
from demoforge_data.dataset import Dataset
from demoforge_data.durable import PARTIAL
from demoforge_data.owner import refuse_overlap
from demoforge_data.sharing.landing import KIND
from demoforge_data.sources.base import Source
from demoforge_data.sources.importing import import_takes
from demoforge_data.take import VECTORS
from demoforge_record.bags.listing import is_bag

_MAX_DEPTH = 4
_MAX_LISTED = 10


def find_download(query: str) -> Dataset | None:
    """The download that `query` names, unless it brought takes and so needs no help."""
    with suppress(DemoforgeError, OSError):
        named = Dataset(expand_home(query))
        dataset = named if query and named.has_metadata() else find_dataset(query)
        if not dataset.take_names() and dataset.metadata().kind == KIND:
            return dataset
    return None


def download_details(query: str) -> dict[str, object]:
    """Its status and where it came from, or nothing for any other query."""
    if not (download := find_download(query)):
        return {}
    metadata = download.metadata()
    return {"status": metadata.status} | (metadata.model_extra or {})


def readable_in(download: Dataset) -> list[Path]:
    complete = download.metadata().status == "complete"
    return list(_readable(download.path, _MAX_DEPTH)) if complete else []


def content_of(query: str) -> str:
    """The path of what a download holds. Any other query stays as it is."""
    download = find_download(query)
    if not download or not (found := readable_in(download)):
        return query
    if len(found) > 1:
        paths = "".join(f"\n  {plain(path)}" for path in found[:_MAX_LISTED])
        raise DemoforgeError(f"{download.path} holds {len(found)} datasets. Name one:{paths}")
    return str(found[0])


def refuse_unfinished(query: str) -> None:
    if (download := find_download(query)) and (status := download.metadata().status) != "complete":
        fix = "Wait for it" if status == "downloading" else "Download it again"
        raise DemoforgeError(f"{download.path} is not complete: its status is {status}. {fix}.")


@contextmanager
def imported_download(query: str, out: Path | None, video: bool) -> Iterator[Dataset | None]:
    """Its takes, imported for a while in order to make `out`. None for any other query."""
    from demoforge_cli.opening import open_any

    refuse_unfinished(query)
    download = find_download(query)
    source = open_any(query) if download else None
    if not (download and isinstance(source, Source)):
        yield source if isinstance(source, Dataset) else None
        return
    if out:
        refuse_overlap(expand_home(out), source.path)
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


def _readable(path: Path, depth: int) -> Iterator[Path]:
    if path.is_file():
        if path.suffix.lower() in (".h5", ".hdf5", ".hdf"):
            yield path
    elif os.path.lexists(path / "meta/info.json") or is_bag(path) or _holds_takes(path):
        yield path
    elif depth:
        for entry in sorted(path.glob("[!.]*")):
            if not entry.is_symlink():
                yield from _readable(entry, depth - 1)


def _holds_takes(path: Path) -> bool:
    return any(path.glob(f"*/{VECTORS}")) or any(path.glob(f"takes/*/{VECTORS}"))
