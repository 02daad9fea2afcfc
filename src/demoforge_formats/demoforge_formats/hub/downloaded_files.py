"""Turns what a download client fetched into a dataset's own files."""

import tempfile
from contextlib import suppress
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.credits import PAPERS
from demoforge_data.dataset.metadata import IN_PROGRESS, METADATA, Metadata
from demoforge_data.dataset.reader import TAKES, DatasetReader
from demoforge_data.files import litter
from demoforge_data.files.durable import PARTIAL, remove, sync
from demoforge_data.take.contents import VECTORS
from demoforge_data.take.meta import parse_versioned
from demoforge_formats.hub.archives import is_archive, unpack

INCOMING = "incoming"
"""Where the client writes. No reader looks there, so half a download is never taken for data."""
KIND = "download"

_OF_THE_CLIENT = (".cache", ".gitattributes")


def land(root: Path, ours: Metadata) -> Metadata:
    """Move what is in `incoming/` up to `root`. Returns the metadata that is then true."""
    with tempfile.TemporaryDirectory(PARTIAL, ".", root) as aside:
        entries = _unwrapped(root / INCOMING, Path(aside))
        theirs = next(filter(None, map(_read_metadata, entries)), None)
        names = {entry.name for entry in entries}
        loose = not theirs and TAKES not in names
        for entry in entries:
            if loose and VECTORS in names and not PAPERS.fullmatch(entry.name):
                _move(entry, root / TAKES / "take_01")
            elif loose and (entry / VECTORS).is_file():
                _move(entry, root / TAKES)
            elif not (theirs and entry.name == METADATA):
                _move(entry, root)
    remove(root / INCOMING)
    for path in root.rglob("*"):
        if not path.is_symlink():
            sync(path)
    return _adopted(theirs, ours) if theirs else _described(DatasetReader(root), ours)


def _unwrapped(folder: Path, aside: Path) -> list[Path]:
    """List what is inside any lone folders and one lone archive, with the licences beside."""
    papers: list[Path] = []
    while True:
        entries = [entry for entry in litter.entries(folder) if entry.name not in _OF_THE_CLIENT]
        beside = [entry for entry in entries if PAPERS.fullmatch(entry.name)]
        if len(rest := [entry for entry in entries if entry not in beside]) != 1:
            return entries + papers
        if is_archive(rest[0]) and not folder.is_relative_to(aside):
            unpack(rest[0], aside)
            folder = aside
        elif _is_wrapping(rest[0]):
            folder = rest[0]
        else:
            return entries + papers
        papers = beside + papers


def _is_wrapping(path: Path) -> bool:
    has_meaning = path.name in (TAKES, "meta") or (path / VECTORS).exists()
    return path.is_dir() and not path.is_symlink() and not has_meaning


def _move(entry: Path, folder: Path) -> None:
    """Move an entry into a folder. If its name is taken there, it gets `.original`."""
    folder.mkdir(parents=True, exist_ok=True)
    destination = folder / entry.name
    while destination.exists():
        destination = destination.with_name(f"{destination.stem}.original{destination.suffix}")
    entry.rename(destination)


def _read_metadata(file: Path) -> Metadata | None:
    if file.name == METADATA and not file.is_symlink():
        with suppress(DemoforgeError, OSError):
            return parse_versioned(Metadata, file.read_bytes(), str(file))
    return None


def _adopted(theirs: Metadata, ours: Metadata) -> Metadata:
    """Make a downloaded dataset's metadata ours.

    Its list of takes stays as it came, so that `validate` can tell what is missing.
    """
    status = "interrupted" if theirs.status in IN_PROGRESS else theirs.status
    stated = {"first_created": theirs.created} | theirs.model_dump(exclude={"run_id"})
    arrival = ours.model_dump(include={"name", "created", *(ours.model_extra or ())})
    return Metadata.model_validate(stated | arrival | {"status": status})


def _described(dataset: DatasetReader, ours: Metadata) -> Metadata:
    names, task = dataset.take_names(), ""
    with suppress(DemoforgeError, IndexError):
        task = dataset.meta(names[0]).task
    takes = tuple(map(dataset.summary, names))
    return ours.model_copy(update={"status": "complete", "task": task, "takes": takes})
