"""The one process that may change a dataset."""

import fcntl
import os
import time
from datetime import datetime
from pathlib import Path
from types import TracebackType
from typing import Self

from demoforge_core import __version__
from demoforge_core.documents import Verdict, take_index
from demoforge_core.errors import DemoforgeError
from demoforge_data.annotations import Annotation
from demoforge_data.dataset import Dataset
from demoforge_data.durable import PARTIAL, remove, write_whole
from demoforge_data.metadata import METADATA, Metadata, Status

# A reader holds the lock for an instant, to see whether anyone else does.
_LOCK_TRIES = 20
_LOCK_PAUSE_S = 0.01


class DatasetOwner:
    """Creates the dataset, or goes on with one of the same task, and keeps its metadata true."""

    def __init__(self, path: Path, task: str, kind: str, **provenance: str | int) -> None:
        self.dataset = Dataset(path)
        self._lock = _lock(path)
        try:
            self._metadata = self._existing(task) or Metadata(
                name=path.resolve().name,
                created=datetime.now().astimezone().replace(microsecond=0),
                kind=kind,
                status="recording",
                task=task,
                provenance={"demoforge_version": __version__, **provenance},
            )
            self.remove_leftovers()
            self._summaries = {n: self.dataset.summary(n) for n in self.dataset.take_names()}
            self._write("recording")
        except BaseException:
            os.close(self._lock)
            raise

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

    def judge(self, take: str, verdict: Verdict) -> None:
        """Overrule a take's verdict, even before the take has been built from its bag."""
        file = self.dataset.annotation_file(take)
        annotation = Annotation.read(file).model_copy(update={"verdict": verdict})
        write_whole(file, annotation.model_dump_json(indent=2).encode() + b"\n")
        if take in self._summaries:
            self.note(take)

    def remove_leftovers(self) -> None:
        """Whatever a writer that was killed had not finished."""
        for pattern in (f".*{PARTIAL}", f"*/.*{PARTIAL}"):
            for leftover in self.dataset.path.glob(pattern):
                remove(leftover)

    def close(self, status: Status) -> None:
        try:
            self._write(status)
        finally:
            os.close(self._lock)

    def _existing(self, task: str) -> Metadata | None:
        path = self.dataset.path
        if not (path / METADATA).exists():
            # A recorder that was started first may have made bags/ already.
            if any(entry.name != "bags" for entry in path.iterdir()):
                raise DemoforgeError(f"{path} is neither empty nor a dataset. Name a new folder.")
            return None
        metadata = self.dataset.metadata()
        if metadata.task != task:
            raise DemoforgeError(f"{path} holds {metadata.task}, not {task}. Name a new folder.")
        return metadata

    def _write(self, status: Status) -> None:
        names = self.dataset.take_names()
        takes = tuple(self._summaries.get(name) or self.dataset.summary(name) for name in names)
        self._metadata = self._metadata.model_copy(update={"status": status, "takes": takes})
        text = self._metadata.model_dump_json(indent=2) + "\n"
        write_whole(self.dataset.path / METADATA, text.encode())


def clear_destination(path: Path, force: bool) -> None:
    """Make sure that a new dataset can go at `path`. Even `force` removes only a dataset."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not force:
        raise DemoforgeError(f"{path} exists. Name a new folder, or replace it with --force.")
    try:
        Dataset(path).metadata()
    except DemoforgeError:
        raise DemoforgeError(f"{path} is not a dataset, so even --force leaves it.") from None
    lock = _lock(path)
    try:
        for entry in path.iterdir():
            remove(entry)
    finally:
        os.close(lock)


def _lock(path: Path) -> int:
    try:
        path.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDONLY)
    except OSError as error:
        raise DemoforgeError(f"{path}: cannot be a dataset's folder ({error.strerror}).") from None
    for _ in range(_LOCK_TRIES):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(_LOCK_PAUSE_S)
        else:
            return descriptor
    os.close(descriptor)
    raise DemoforgeError(f"{path} is being written by another process. Stop that one first.")
