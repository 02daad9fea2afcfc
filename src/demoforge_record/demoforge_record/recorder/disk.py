"""The recorder's disk work, done in order on one thread so that no callback waits for it."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from demoforge_record.bags.folders import BagFolders
from demoforge_record.bags.writers import BagWriter, RawMessage

T = TypeVar("T")

MAX_BACKLOG_BYTES = 2**30


@dataclass(frozen=True)
class _Job:
    future: Future[Any]
    failed: Callable[[OSError], None]
    done: Callable[[Any], None] | None
    messages: int
    size: int


class DiskQueue:
    """Runs disk jobs in order on one thread.

    Outcomes come back through `poll`, so the caller's state needs no lock.
    """

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="disk")
        self._jobs: deque[_Job] = deque()
        self.backlog_bytes = 0

    @property
    def depth(self) -> int:
        """Count the messages that are still to be written."""
        return sum(job.messages for job in self._jobs if not job.future.done())

    def submit(
        self,
        work: Callable[[], T],
        failed: Callable[[OSError], None],
        done: Callable[[T], None] | None = None,
        messages: Sequence[RawMessage] = (),
    ) -> None:
        size = sum([len(data) for _, _, data in messages])
        self.backlog_bytes += size
        self._jobs.append(_Job(self._thread.submit(work), failed, done, len(messages), size))

    def poll(self, wait: bool = False) -> None:
        """Report the jobs that have ended, or wait for all. A bug in one is raised here."""
        while self._jobs and (wait or self._jobs[0].future.done()):
            job = self._jobs.popleft()
            self.backlog_bytes -= job.size
            try:
                result = job.future.result()
            except OSError as error:
                job.failed(error)
            else:
                if job.done:
                    job.done(result)


class QueuedBag:
    """One take's bag. Each method returns at once. After a failure the rest is skipped."""

    def __init__(
        self,
        take: str,
        folders: BagFolders,
        writer: type[BagWriter],
        disk: DiskQueue,
        failed: Callable[[OSError], None],
    ) -> None:
        self.take = take
        self._folders = folders
        self._disk = disk
        self._failed = failed
        # Only the disk's thread touches these two.
        self._writer: BagWriter | None = None
        self._broken = False

        def create() -> None:
            self._writer = writer(folders.prepare(take))

        self._submit(create)

    def write(self, messages: list[RawMessage]) -> None:
        if messages:
            self._submit(lambda: self._opened().write(messages), messages)

    def flush(self) -> None:
        self._submit(lambda: self._opened().flush())

    def close(self, discard: bool, done: Callable[[], None]) -> None:
        """Complete the bag and move it into place. `done` is called last, even after a failure."""
        move = self._folders.discard if discard else self._folders.finish
        self._submit(lambda: self._opened().close())
        self._submit(lambda: move(self.take))
        self._disk.submit(lambda: None, self._failed, lambda _: done())

    def _opened(self) -> BagWriter:
        assert self._writer is not None
        return self._writer

    def _submit(self, work: Callable[[], None], messages: Sequence[RawMessage] = ()) -> None:
        def attempt() -> None:
            if self._broken:
                return
            try:
                work()
            except OSError:
                self._broken = True
                if self._writer:
                    self._writer.abandon()
                self._folders.abandon(self.take)
                raise

        self._disk.submit(attempt, self._failed, messages=messages)
