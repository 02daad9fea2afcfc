"""Tells the files that demoforge wrote in a dataset from those that someone else has added."""

import re
from contextlib import suppress
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.attempts import ATTEMPTS, FAILED
from demoforge_data.dataset.credits import PAPERS
from demoforge_data.dataset.metadata import METADATA
from demoforge_data.dataset.reader import TAKES, DatasetReader
from demoforge_data.files.durable import remove
from demoforge_data.files.litter import is_litter
from demoforge_data.files.output_kind import FileTest, OutputKind
from demoforge_data.stats.destination import REPORT_FILES, ReportFileKind
from demoforge_data.take.contents import DEPTH, LIDAR, VECTORS, VIDEO

LISTED_FILES = "files"
"""The key of `metadata.json` that lists what a download or a run's command brought."""

_OF_ANY_DATASET = re.compile(
    rf"{re.escape(METADATA)}(\.damaged)?"
    r"|assets/[0-9a-f]{64}"
    r"|bags/session/(metadata\.yaml|session_\d+\.(mcap|db3)[\w.-]*)"
    r"|overlays/\d{8}-\d{6}-[^/]+\.png"
    r"|bags/[^/]+\.rejected"
    r"|bags/damaged/take_[^/]+\.take(\.again)*/[^/]+\.(h5|mp4)"
    r"|bags/((open|discarded|damaged)/)?take_[^/]+/(metadata\.yaml|take_[^/]+\.(mcap|db3)[\w.-]*)"
)
_OF_ANY_FILES = ("download", "experiment")
"""The kinds of dataset that another program fills."""
_STILL = re.compile(r".+_v\d+_\d{6,}_.+")


class DatasetKind(OutputKind):
    noun = "a dataset"
    usable_unfinished = True
    markers = (TAKES, METADATA)
    reserved = (TAKES, "assets", "annotations", "bags")

    def recognises(self, path: Path) -> bool:
        with suppress(DemoforgeError, OSError):
            (path / METADATA).stat()
            DatasetReader(path).metadata()
            return True
        return False

    def own_files(self, folder: Path) -> FileTest:
        return _OwnFiles(DatasetReader(folder))

    def own_entries(self, folder: Path) -> list[str]:
        metadata = DatasetReader(folder).metadata()
        is_unlisted = metadata.kind in _OF_ANY_FILES and not hasattr(metadata, LISTED_FILES)
        if is_unlisted and (unknown := files_to_list(DatasetReader(folder))):
            raise DemoforgeError(
                f"{folder} has no list of the files that came with it, so --force cannot tell "
                f"whether {unknown[0]} is yours. Remove the folder yourself, or name a new one."
            )
        return super().own_entries(folder)


def files_to_list(dataset: DatasetReader) -> list[str]:
    """Name the files of a new dataset that could not otherwise be told from a user's later."""
    is_own, root = _OwnFiles(dataset), dataset.path
    files = (path for path in root.rglob("*") if path.is_symlink() or not path.is_dir())
    names = (path.relative_to(root).as_posix() for path in files)
    return sorted(name for name in names if not (is_litter(name) or is_own(name)))


def remove_own_files(folder: Path) -> None:
    """Remove a dataset, but for whatever someone else has put in its folder."""
    # It is refused if their files lie among ours, and then the whole dataset stays.
    with suppress(DemoforgeError, OSError):
        for name in DatasetKind().own_entries(folder):
            remove(folder / name)
        folder.rmdir()


class _OwnFiles:
    def __init__(self, dataset: DatasetReader) -> None:
        self._dataset = dataset
        self._metadata = metadata = dataset.metadata()
        self._listed = self._names(LISTED_FILES)
        self._writers = self._names("writers") if metadata.kind == "synthetic" else set()
        self._takes = {take.name for take in metadata.takes}
        if metadata.status != "complete":
            # The list may have been behind when the writer stopped.
            self._takes.update(dataset.take_names())
        self._take_files = {VECTORS, DEPTH, LIDAR}
        self._unread = dataset.take_names()
        self._failures: FileTest | None = None
        if metadata.provenance.get("keep_failed") and DatasetKind().recognises(
            dataset.path / FAILED
        ):
            self._failures = _OwnFiles(DatasetReader(dataset.path / FAILED))

    def __call__(self, file: str) -> bool:
        if file in self._listed or _OF_ANY_DATASET.fullmatch(file):
            return True
        match file.split("/"):
            case [name] if name in REPORT_FILES:
                return ReportFileKind(name).recognises(self._dataset.path / name)
            case ["coco.json"]:
                return {"rgb", "bounding_boxes"} <= self._writers
            case [name] if name == ATTEMPTS:
                return self._metadata.kind in ("generated", "rollouts")
            case ["takes", take, name]:
                return take in self._takes and self._is_take_file(name)
            case ["annotations", name]:
                is_of_a_take = name.startswith("take_") or Path(name).stem in self._takes
                return is_of_a_take and name.endswith(".json")
            case ["incoming", *_]:
                return self._metadata.kind == "download"
            case ["credits", _, name]:
                return bool(PAPERS.fullmatch(name))
            case [folder, *inner] if folder == FAILED and self._failures:
                return self._failures("/".join(inner))
            case [folder, name] if folder in self._writers:
                return bool(_STILL.fullmatch(name))
        return False

    def _is_take_file(self, name: str) -> bool:
        """Say whether a take may have this file. Takes are read only to find more cameras."""
        while name not in self._take_files and self._unread:
            with suppress(DemoforgeError):
                cameras = self._dataset.stored(self._unread.pop()).cameras()
                self._take_files.update(map(VIDEO.format, cameras))
        return name in self._take_files

    def _names(self, key: str) -> set[str]:
        names = getattr(self._metadata, key, None)
        return set(map(str, names)) if isinstance(names, list) else set()
