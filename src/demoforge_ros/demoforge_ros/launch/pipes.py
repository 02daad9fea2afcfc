"""Reads several processes' output, line by line, without blocking on any one."""

import os
import select
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

_PIPE_BYTES = 1 << 16


@dataclass
class _Pipe:
    file: IO[bytes]
    on_line: Callable[[str], None]
    unfinished: bytes = b""


class Pipes:
    def __init__(self) -> None:
        self._open: dict[int, _Pipe] = {}

    def follow(self, file: IO[bytes], on_line: Callable[[str], None]) -> None:
        """Start reading a file, which is closed when it ends."""
        self._open[file.fileno()] = _Pipe(file, on_line)

    def read(self, timeout_s: float) -> bool:
        """Hand over the lines that have arrived. False if nothing had."""
        ready, _, _ = select.select(list(self._open), [], [], timeout_s)
        for descriptor in ready:
            pipe, data = self._open[descriptor], os.read(descriptor, _PIPE_BYTES)
            *lines, pipe.unfinished = (pipe.unfinished + data).split(b"\n")
            if not data:
                lines += filter(None, [pipe.unfinished])
                self._open.pop(descriptor).file.close()
            for line in lines:
                pipe.on_line(line.decode(errors="replace"))
        return bool(ready)
