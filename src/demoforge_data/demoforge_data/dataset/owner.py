"""The one process that may change a dataset."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from types import TracebackType
from typing import Self

from demoforge_core import __version__
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import Verdict, load_json, take_index
from demoforge_data.dataset.metadata import METADATA, Metadata, Status, TakeSummary
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.confinement import confined
from demoforge_data.files.durable import PARTIAL, remove
from demoforge_data.files.litter import entries
from demoforge_data.files.locks import locked

_LISTING_SHARE = 0.02


class DatasetOwner:
    """Creates the dataset, or goes on with one of the same task, and keeps its metadata true.

    Args:
        provenance: The settings that a new dataset is made with.
        keys: Further keys of a new dataset's `metadata.json`.
        is_locked: Whether the caller holds the folder's lock. If not, this takes it.
    """

    def __init__(
        self,
        path: Path,
        task: str,
        kind: str,
        status: Status = "recording",
        *,
        provenance: Mapping[str, str | int] | None = None,
        keys: Mapping[str, object] | None = None,
        is_locked: bool = False,
    ) -> None:
        self.dataset = DatasetReader(path)
        with ExitStack() as stack:
            if not is_locked:
                stack.enter_context(locked(path))
            new = _new(path, task, kind, status, provenance or {}).model_copy(update=keys)
            self._metadata = self._existing(path, task) or new
            self.remove_leftovers()
            self._summaries: dict[str, TakeSummary] = {}
            self._write(status)
            self._lock = stack.pop_all()
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        if kind is None:
            self.close("complete")
            return
        # On a full disk this fails too. The dataset then reads as interrupted, having no owner.
        with suppress(DemoforgeError):
            self.close("failed" if issubclass(kind, Exception) else "interrupted")

    @property
    def metadata(self) -> Metadata:
        return self._metadata

    def next_index(self) -> int:
        return 1 + max(map(take_index, self._summaries), default=0)

    def note(self, take: str) -> None:
        """List a take that has been saved, or whose annotation has changed."""
        self._summaries[take] = self.dataset.summary(take)
        self._write(self._metadata.status)

    def note_in_bulk(self, summary: TakeSummary) -> None:
        """List one of many takes. The longer the list grows, the less often it is rewritten."""
        self._summaries[summary.name] = summary
        if time.monotonic() >= self._next_listing_s:
            self._write(self._metadata.status)

    def restate(self, **provenance: str | int) -> None:
        """Change keys of the provenance."""
        changed = self._metadata.provenance | provenance
        self._metadata = self._metadata.model_copy(update={"provenance": changed})
        self._write(self._metadata.status)

    def declare(self, **keys: object) -> None:
        """Set keys of `metadata.json`, such as those that other tools read."""
        self._metadata = self._metadata.model_copy(update=keys)
        self._write(self._metadata.status)

    def judge(self, take: str, verdict: Verdict) -> None:
        """Overrule a take's verdict, even before the take has been built from its bag."""
        annotation = self.dataset.annotation(take).model_copy(update={"verdict": verdict})
        annotation.write(self.dataset.annotation_file(take))
        if take in self._summaries:
            self.note(take)

    def remove_leftovers(self) -> None:
        """Remove whatever a writer that was killed had not finished."""
        path = self.dataset.path
        for folder in (path, *(entry for entry in path.iterdir() if not entry.is_symlink())):
            for leftover in folder.glob(f".*{PARTIAL}"):
                remove(leftover)

    def close(self, status: Status) -> None:
        """Write the final status and free the lock. Only the first call does anything."""
        if not self._is_closed:
            self._is_closed = True
            with self._lock:
                self._write(status)

    def close_with(self, metadata: Metadata) -> None:
        """Close with metadata that was made elsewhere, whose list of takes stays as it is."""
        with self._lock:
            metadata.write(self.dataset.path)
        self._is_closed = True

    def withdraw(self) -> None:
        """Remove a new dataset that came to nothing, so that it does not become `latest`."""
        self._is_closed = True
        with self._lock:
            for entry in self.dataset.path.iterdir():
                remove(entry)

    def _existing(self, path: Path, task: str) -> Metadata | None:
        if not (path / METADATA).exists():
            # A recorder that was started first may have made bags/ already.
            if any(entry.name != "bags" for entry in entries(path)):
                raise DemoforgeError(f"{path} is neither empty nor a dataset. Name a new folder.")
            return None
        metadata = self.dataset.metadata()
        if metadata.task != task:
            raise DemoforgeError(
                f"{path} holds {metadata.task}, not {task}. Name that task, or a new folder."
            )
        return metadata

    def _write(self, status: Status) -> None:
        began_s, dataset = time.monotonic(), self.dataset
        known = self._summaries
        self._summaries = {n: known.get(n) or dataset.summary(n) for n in dataset.take_names()}
        takes = tuple(self._summaries.values())
        self._metadata = self._metadata.model_copy(update={"status": status, "takes": takes})
        self._metadata.write(dataset.path)
        self._next_listing_s = began_s + (time.monotonic() - began_s) / _LISTING_SHARE


def _new(
    path: Path, task: str, kind: str, status: Status, provenance: Mapping[str, str | int]
) -> Metadata:
    return Metadata(
        name=path.resolve().name,
        created=datetime.now().astimezone().replace(microsecond=0),
        kind=kind,
        status=status,
        task=task,
        provenance={"demoforge_version": __version__, **provenance},
    )


def restore_metadata(dataset: DatasetReader, task: Callable[[], str]) -> None:
    """Write a recording's `metadata.json` anew if it is missing or damaged. Hold the lock."""
    file = confined(dataset.path, METADATA)
    try:
        data = load_json(file.read_bytes(), METADATA)
        # One that states a version is for its reader to judge, as it may be a later release's.
        if not (isinstance(data, dict) and "format_version" in data):
            raise DemoforgeError(f"{file} states no format_version.")
        return
    except DemoforgeError:
        file.replace(file.with_name(f"{METADATA}.damaged"))
    except FileNotFoundError:
        pass
    except OSError as error:
        raise DemoforgeError(f"{file}: {error.strerror}.") from None
    _new(dataset.path, task(), "teleop", "interrupted", {}).write(dataset.path)


def relist(dataset: DatasetReader, names: Iterable[str]) -> None:
    """Bring `metadata.json` up to date with these takes' annotations. Hold the lock."""
    if dataset.has_metadata():
        metadata, changed = dataset.whole().metadata(), set(names)
        takes = (dataset.summary(t.name) if t.name in changed else t for t in metadata.takes)
        metadata.model_copy(update={"takes": tuple(takes)}).write(dataset.path)
