"""Reads a run's log, also while it grows."""

import re
import time
from codecs import getincrementaldecoder
from collections.abc import Iterator
from pathlib import Path

from demoforge._runs.record import LOG, read_run
from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain

_POLL_S = 0.1
_BLOCK_BYTES = 2**16
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_WITHIN_A_LINE = re.compile(r"[^\t\r\n]+")


def read_log(folder: Path, follow: bool) -> Iterator[str]:
    """Yield a run's log in pieces that are safe to show. With `follow`, until the run ends."""
    decoder = getincrementaldecoder("utf-8")("replace")
    try:
        with (folder / LOG).open("rb") as log:
            while True:
                # Asked first, so that the run's last words are read after it.
                growing = follow and read_run(folder).status == "running"
                while block := log.read(_BLOCK_BYTES):
                    text = _COLOUR.sub("", decoder.decode(block))
                    yield _WITHIN_A_LINE.sub(lambda match: plain(match[0]), text)
                if not growing:
                    return
                time.sleep(_POLL_S)
    except OSError as error:
        raise DemoforgeError(f"{folder / LOG}: {error.strerror}.") from None
