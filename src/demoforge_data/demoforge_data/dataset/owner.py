"""The one process that may change a dataset."""

import fcntl
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from types import TracebackType
from typing import Self

from demoforge_core import __version__
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import Verdict, load_json, take_index
from demoforge_data.dataset.metadata import METADATA, Metadata, Status, TakeSummary
from demoforge_data.dataset.reader import TAKES, Dataset
from demoforge_data.files.confinement import confined
from demoforge_data.files.durable import PARTIAL, remove

# A reader holds the lock for an instant, to see whether anyone else does.
_LOCK_TRIES = 20
_LOCK_PAUSE_S = 0.01
_LISTING_SHARE = 0.02


class DatasetOwner:
    """Creates the dataset, or goes on with one of the same task, and keeps its metadata true."""

    def __init__(
        self,
        path: Path,
        task: str,
        kind: str,
        status: Status = "recording",
        **provenance: str | int,
    ) -> None:
        self.dataset = Dataset(path)
        with ExitStack() as stack:
            stack.enter_context(locked(path))
            self._metadata = self._existing(path, task) or _new(
                path, task, kind, status, provenance
            )
            self.remove_leftovers()
            self._summaries: dict[str, TakeSummary] = {}
            self._write(status)
            self._lock = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        interrupted = kind is not None and not issubclass(kind, Exception)
        self.close("complete" if kind is None else "interrupted" if interrupted else "failed")

    def next_index(self) -> int:
        return 1 + max(map(take_index, self._summaries), default=0)

    def note(self, take: str) -> None:
        """List a take that has been saved, or whose annotation has changed."""
        self._summaries[take] = self.dataset.summary(take)
        self._write(self._metadata.status)

    def note_in_bulk(self, summary: TakeSummary) -> None:
        """As `note`, but the list, which grows, is rewritten less often as it does."""
        self._summaries[summary.name] = summary
        if time.monotonic() >= self._next_listing_s:
            self._write(self._metadata.status)

    def restate(self, **provenance: str | int) -> None:
        changed = self._metadata.provenance | provenance
        self._metadata = self._metadata.model_copy(update={"provenance": changed})
        self._write(self._metadata.status)

    def declare(self, **keys: object) -> None:
        """Further keys of `metadata.json`, which other tools read."""
        self._metadata = self._metadata.model_copy(update=keys)
        self._write(self._metadata.status)

    def judge(self, take: str, verdict: Verdict) -> None:
        """Overrule a take's verdict, even before the take has been built from its bag."""
        annotation = self.dataset.annotation(take).model_copy(update={"verdict": verdict})
        annotation.write(self.dataset.annotation_file(take))
        if take in self._summaries:
            self.note(take)

    def remove_leftovers(self) -> None:
        """Whatever a writer that was killed had not finished."""
        path = self.dataset.path
        for folder in (path, *(entry for entry in path.iterdir() if not entry.is_symlink())):
            for leftover in folder.glob(f".*{PARTIAL}"):
                remove(leftover)

    def close(self, status: Status) -> None:
        with self._lock:
            self._write(status)

    def _existing(self, path: Path, task: str) -> Metadata | None:
        if not (path / METADATA).exists():
            # A recorder that was started first may have made bags/ already.
            if any(entry.name != "bags" for entry in path.iterdir()):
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


def restore_metadata(dataset: Dataset, task: Callable[[], str]) -> None:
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


def relist(dataset: Dataset, names: Iterable[str]) -> None:
    """Bring `metadata.json` up to date with these takes' annotations. Hold the lock."""
    if dataset.has_metadata():
        metadata, changed = dataset.whole().metadata(), set(names)
        takes = (dataset.summary(t.name) if t.name in changed else t for t in metadata.takes)
        metadata.model_copy(update={"takes": tuple(takes)}).write(dataset.path)


def clear_destination(path: Path, force: bool) -> None:
    """Make sure that a new dataset can go at `path`. Even `force` removes only a dataset."""
    if check_replaceable(path, force):
        with locked(path):
            for entry in path.iterdir():
                remove(entry)


def check_replaceable(path: Path, force: bool) -> bool:
    """Refuses what `clear_destination` would. True if there is a dataset to remove."""
    try:
        if not path.exists() or (path.is_dir() and not any(path.iterdir())):
            return False
    except OSError as error:
        raise DemoforgeError(f"{path}: cannot be a dataset's folder ({error.strerror}).") from None
    if not force:
        raise DemoforgeError(f"{path} exists. Name a new folder, or replace it with --force.")
    try:
        (path / METADATA).stat()
        Dataset(path).metadata()
    except (DemoforgeError, OSError):
        raise DemoforgeError(f"{path} is not a dataset, so even --force leaves it.") from None
    return True


def refuse_overlap(out: Path, *sources: Path) -> None:
    """With --force, an output at or above a source would remove it.

    One among a source's takes would be read as a take, and a damaged one.
    """
    for source in sources:
        if source.resolve().is_relative_to(out.resolve()):
            raise DemoforgeError(f"--out {out} would replace the source {source}. Name a new one.")
        if (source / METADATA).exists() and out.resolve().is_relative_to(source.resolve() / TAKES):
            raise DemoforgeError(f"--out {out} is inside {source}. Name a place beside it.")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    try:
        path.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDONLY)
    except OSError as error:
        raise DemoforgeError(f"{path}: cannot be a dataset's folder ({error.strerror}).") from None
    try:
        if not any(_try_lock(descriptor) for _ in range(_LOCK_TRIES)):
            raise DemoforgeError(
                f"{path} is being written by another process. Stop that one first."
            )
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        time.sleep(_LOCK_PAUSE_S)
        return False
    return True
