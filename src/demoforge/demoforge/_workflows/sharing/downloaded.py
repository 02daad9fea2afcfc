"""Finds another tool's files in a download, so that its name will do wherever their path does."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain
from demoforge_data.dataset.catalog import find_dataset
from demoforge_data.dataset.own_files import LISTED_FILES
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.litter import is_litter
from demoforge_data.take.contents import VECTORS
from demoforge_formats.hub.downloaded_files import KIND
from demoforge_formats.imports.signatures import HDF5_SUFFIXES
from demoforge_formats.imports.unread_formats import refuse_unread_format
from demoforge_record.bags.listing import is_bag

_MAX_DEPTH = 4
_MAX_LISTED = 10


def find_download(query: str) -> DatasetReader | None:
    """Find the download that `query` names, unless it brought takes and so needs no help."""
    with suppress(DemoforgeError, OSError):
        named = DatasetReader(expand_home(query))
        dataset = named if query and named.has_metadata() else find_dataset(query)
        if not dataset.take_names() and dataset.metadata().kind == KIND:
            return dataset
    return None


def download_details(query: str) -> dict[str, object]:
    """Return a download's status and origin, or nothing for any other query."""
    if not (download := find_download(query)):
        return {}
    metadata = download.metadata()
    return {"status": metadata.status} | {
        key: value for key, value in (metadata.model_extra or {}).items() if key != LISTED_FILES
    }


def readable_in(download: DatasetReader) -> list[Path]:
    complete = download.metadata().status == "complete"
    return list(_readable(download.path, _MAX_DEPTH)) if complete else []


def content_of(query: str) -> str:
    """Return the path of what a download holds. Any other query stays as it is."""
    download = find_download(query)
    if not download:
        return query
    if not (found := readable_in(download)):
        if download.metadata().status == "complete":
            refuse_unread_format(download.path)
        return query
    if len(found) > 1:
        paths = "".join(f"\n  {plain(path)}" for path in found[:_MAX_LISTED])
        raise DemoforgeError(f"{download.path} holds {len(found)} datasets. Name one:{paths}")
    return str(found[0])


def refuse_unfinished(query: str) -> None:
    if (download := find_download(query)) and (status := download.metadata().status) != "complete":
        fix = "Wait for it" if status == "downloading" else "Download it again"
        raise DemoforgeError(f"{download.path} is not complete: its status is {status}. {fix}.")


def _readable(path: Path, depth: int) -> Iterator[Path]:
    if path.is_file():
        if path.suffix.lower() in HDF5_SUFFIXES or is_bag(path):
            yield path
    elif os.path.lexists(path / "meta/info.json") or is_bag(path) or _holds_takes(path):
        yield path
    elif depth:
        for entry in sorted(path.glob("[!.]*")):
            if not (entry.is_symlink() or is_litter(entry.name)):
                yield from _readable(entry, depth - 1)


def _holds_takes(path: Path) -> bool:
    return any(path.glob(f"*/{VECTORS}")) or any(path.glob(f"takes/*/{VECTORS}"))
