"""Prints the nodes' output."""

import os
import re
import sys
from pathlib import Path

_LABELLED = re.compile(r"(\[[^]]+\] )(.*)")


class Console:
    """Leaves out the traceback that Python prints if SIGINT finds a node still importing.

    When one node refuses its config the others are often that early, and would bury its message.
    """

    def __init__(self) -> None:
        self.closed = False
        """Whoever was reading has gone."""
        self._tracebacks: dict[str, list[str]] = {}

    def write(self, line: str) -> None:
        match = _LABELLED.fullmatch(line)
        label, text = match.groups() if match else ("", line)
        if label in self._tracebacks:
            self._tracebacks[label].append(line)
            if not text.startswith(" "):
                lines = self._tracebacks.pop(label)
                if text != "KeyboardInterrupt":
                    self._print(lines)
        elif text == "Traceback (most recent call last):":
            self._tracebacks[label] = [line]
        else:
            self._print([line])

    def flush(self) -> None:
        while self._tracebacks:
            self._print(self._tracebacks.popitem()[1])

    def _print(self, lines: list[str]) -> None:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        try:
            print("\n".join(lines).encode(encoding, "replace").decode(encoding), flush=True)
        except OSError:
            self.closed = True
            # Otherwise every later print would fail too, and so would Python's flush at exit.
            with Path(os.devnull).open("w") as nowhere:
                os.dup2(nowhere.fileno(), sys.stdout.fileno())
