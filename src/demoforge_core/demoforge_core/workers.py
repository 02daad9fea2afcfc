"""Runs the pieces of one job, here or on a cluster, and gives their results in order."""

import logging
import multiprocessing
import os
import pickle
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from itertools import count, islice
from typing import Any, NamedTuple, Protocol, TypeVar
from uuid import uuid4

from demoforge_core.errors import DemoforgeError

R_co = TypeVar("R_co", covariant=True)

# Enough that no worker waits for a slow piece of another's.
_AHEAD = 4
_CONNECT_S = 10
_local = threading.local()


class PiecewiseJob(Protocol[R_co]):
    """Work that is done in pieces.

    It is pickled, and must carry all that it needs: a worker may not share our disk.
    """

    def prepare(self) -> Callable[[Any], R_co]:
        """Set up, once in each worker, and return the function that does a piece.

        A piece's result may depend on nothing but that piece. If the function has a `close`, that
        is called when the worker goes on to other things.
        """


class _Workers(NamedTuple):
    submit: Callable[[Any], Any]
    size: Callable[[], int]


def available_cores() -> int:
    return len(os.sched_getaffinity(0))


def run_in_order(
    job: PiecewiseJob[R_co], pieces: Iterable[Any], workers: int = 1, scheduler: str | None = None
) -> Generator[R_co, None, None]:
    """Run a job on each piece, and yield the results in the pieces' order.

    Close the generator to stop the workers. With one worker and no `scheduler`, it runs in this
    process.
    """
    if workers == 1 and not scheduler:
        work = job.prepare()
        try:
            yield from map(work, pieces)
        finally:
            _close(work)
        return
    pieces = iter(pieces)
    with _cluster(job, scheduler) if scheduler else _processes(job, workers) as pool:
        pending: deque[Any] = deque()
        while True:
            room = max(_AHEAD * pool.size() - len(pending), 0)
            pending.extend(map(pool.submit, islice(pieces, room)))
            if not pending:
                return
            yield pending.popleft().result()


def check_scheduler(address: str) -> None:
    """Refuse an address at which no Dask scheduler answers."""
    _connect(address).close()


@contextmanager
def _processes(job: PiecewiseJob[Any], size: int) -> Iterator[_Workers]:
    # Not forked: a fork would inherit the dataset's lock, and GL's threads.
    context = multiprocessing.get_context("spawn")
    stopping = context.RawValue("b", False)
    # As bytes, since the next worker cannot be started until this one has read its arguments.
    pool = ProcessPoolExecutor(size, context, _start_process, (pickle.dumps(job), stopping))

    def submit(piece: Any) -> Any:
        # A worker that starts here inherits the mask, so Ctrl-C stays the parent's to handle.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return pool.submit(_run_here, piece)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    try:
        yield _Workers(submit, lambda: size)
    except BrokenExecutor:
        raise DemoforgeError("a worker was killed, perhaps for lack of memory.") from None
    finally:
        stopping.value = True
        pool.shutdown(cancel_futures=True)


def _start_process(packed: bytes, stopping: Any) -> None:
    """Set up a worker process, which ends if its parent is killed."""
    _local.packed, _local.stopping = packed, stopping

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def _run_here(piece: Any) -> Any:
    """Run a piece, unless the job is stopping: a queued piece cannot be cancelled."""
    return None if _local.stopping.value else _run_piece("", _local.packed, piece)


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise DemoforgeError("--scheduler needs Dask: pip install 'demoforge[cluster]'") from None
    try:
        distributed.comm.get_address_host_port(address)
    except ValueError as error:
        raise DemoforgeError(f"--scheduler {address!r}: {error}. Give tcp://HOST:PORT.") from None
    # It would log a traceback of each failure that we report.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        return distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DemoforgeError(f"no Dask scheduler answers at {address}: {error}") from None


@contextmanager
def _cluster(job: PiecewiseJob[Any], address: str) -> Iterator[_Workers]:
    with _connect(address) as client:
        import distributed

        key, numbers = uuid4().hex, count()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # As a task's result and not scattered, it is made again if its worker dies.
            packed = client.submit(bytes, pickle.dumps(job), key=f"job-{key}")

        def submit(piece: Any) -> Any:
            return client.submit(
                _run_piece, key, packed, piece, pure=False, priority=-next(numbers)
            )

        lost = (distributed.KilledWorker, distributed.CancelledError)
        try:
            yield _Workers(submit, lambda: max(sum(client.nthreads().values()), 1))
        except Exception as error:
            # A client that has lost its scheduler raises errors of many kinds.
            if isinstance(error, (*lost, OSError)) or client.status != "running":
                raise DemoforgeError(f"the cluster at {address} lost the job: {error}") from None
            raise


def _run_piece(key: str, packed: bytes, piece: Any) -> Any:
    """Run a piece, preparing its job first unless this thread has just done so."""
    try:
        if getattr(_local, "key", None) != key:
            _close(vars(_local).pop("work", None))
            _local.key = None
            _local.work, _local.key = pickle.loads(packed).prepare(), key
        return _local.work(piece)
    except DemoforgeError as error:
        # A subclass with arguments of its own could not be unpickled.
        raise DemoforgeError(str(error)) from None


def _close(work: object) -> None:
    if close := getattr(work, "close", None):
        close()
