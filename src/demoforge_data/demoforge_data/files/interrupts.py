"""Keeps Ctrl-C out of h5py, which would lose it in a callback or turn it into a SystemError."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back a KeyboardInterrupt until the block ends. For brief work only."""
    held, arrived = [], []
    if threading.current_thread() is threading.main_thread():
        stopping = (signal.SIGINT, signal.SIGTERM)
        held = [n for n in stopping if signal.getsignal(n) is signal.default_int_handler]
    for number in held:
        signal.signal(number, lambda number, _: arrived.append(number))
    try:
        yield
    finally:
        for number in held:
            signal.signal(number, signal.default_int_handler)
        if arrived:
            raise KeyboardInterrupt
