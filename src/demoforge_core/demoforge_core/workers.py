"""Runs numbered pieces of one job, here or on a cluster, and gives their results in order."""

import multiprocessing
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple, Protocol, TypeVar
from uuid import uuid4

from demoforge_core.errors import DemoforgeError

R_co = TypeVar("R_co", covariant=True)

# Enough that no worker waits for a slow piece of another's.
_AHEAD = 4
_CONNECT_S = 10
_local = threading.local()


class Job(Protocol[R_co]):
    """It is pickled, and must carry all that it needs: a worker may not share our disk."""

    def prepare(self) -> Callable[[int], R_co]:
        """Once in each worker. A piece's result may depend on nothing but its number."""


class _Workers(NamedTuple):
    submit: Callable[[int], Any]
    size: Callable[[], int]


def available_cores() -> int:
    return len(os.sched_getaffinity(0))


def run_in_order(
    job: Job[R_co], numbers: Iterable[int], workers: int = 1, scheduler: str | None = None
) -> Generator[R_co, None, None]:
    """Close it to stop the workers. With one worker and no `scheduler`, it runs in this process."""
    if workers == 1 and not scheduler:
        yield from map(job.prepare(), numbers)
        return
    numbers = iter(numbers)
    with _cluster(job, scheduler) if scheduler else _processes(job, workers) as pool:
        pending: deque[Any] = deque()
        while True:
            room = max(_AHEAD * pool.size() - len(pending), 0)
            pending.extend(map(pool.submit, islice(numbers, room)))
            if not pending:
                return
            yield pending.popleft().result()


@contextmanager
def _processes(job: Job[Any], count: int) -> Iterator[_Workers]:
    # Not forked: a fork would inherit the dataset's lock, and GL's threads.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(count, context, _start_process, (job,))
    try:
        yield _Workers(lambda number: pool.submit(_run_piece, "", None, number), lambda: count)
    except BrokenExecutor:
        raise DemoforgeError("a worker was killed, perhaps for lack of memory.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_process(job: Job[Any]) -> None:
    """Ctrl-C is for the parent to handle. If the parent is killed, its workers end too."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _local.job = job

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


@contextmanager
def _cluster(job: Job[Any], address: str) -> Iterator[_Workers]:
    try:
        import distributed
    except ImportError:
        raise DemoforgeError("--scheduler needs Dask: pip install 'demoforge[cluster]'") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DemoforgeError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        key = uuid4().hex
        # As a task's result and not scattered, it is made again if the worker that has it dies.
        packed = client.submit(bytes, pickle.dumps(job), key=f"job-{key}")

        def submit(number: int) -> Any:
            return client.submit(_run_piece, key, packed, number, pure=False, priority=-number)

        try:
            yield _Workers(submit, lambda: max(sum(client.nthreads().values()), 1))
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise DemoforgeError(f"the cluster at {address} lost the job: {error}") from None


def _run_piece(key: str, packed: bytes | None, number: int) -> Any:
    """Each thread keeps the last job that it prepared."""
    if getattr(_local, "key", None) != key:
        job = _local.job if packed is None else pickle.loads(packed)
        _local.work, _local.key = job.prepare(), key
    return _local.work(number)
