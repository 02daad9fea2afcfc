"""Prints the nodes' output."""

import os
import re
import sys
from pathlib import Path

_LABELLED = re.compile(r"\[([^]]+)\] (.*)")
_BETWEEN_CAUSES = (
    "",
    "The above exception was the direct cause of the following exception:",
    "During handling of the above exception, another exception occurred:",
)
# An extension module that is interrupted while it loads raises the second from the first.
_INTERRUPT, _FROM_INTERRUPT = "KeyboardInterrupt", "ImportError: initialization failed"


class LaunchConsole:
    """Prints each line of the nodes' output.

    Leaves out the traceback that Python prints if SIGINT finds a node still importing.

    When one node refuses its config the others are often that early, and would bury its message.
    """

    def __init__(self) -> None:
        self.closed = False
        """Whoever was reading has gone."""
        self.interrupted: set[str] = set()
        """The nodes whose last words were such a traceback."""
        self._tracebacks: dict[str, list[str]] = {}

    def write(self, line: str) -> None:
        match = _LABELLED.fullmatch(line)
        label, text = match.groups() if match else ("", line)
        if label in self._tracebacks:
            self._tracebacks[label].append(line)
            if not text.startswith(" "):
                lines = self._tracebacks.pop(label)
                if text == _INTERRUPT:
                    self.interrupted.add(label)
                elif not (text == _FROM_INTERRUPT and label in self.interrupted):
                    self.interrupted.discard(label)
                    self._print(lines)
        elif text == "Traceback (most recent call last):":
            self._tracebacks[label] = [line]
        elif not (text in _BETWEEN_CAUSES and label in self.interrupted):
            self.interrupted.discard(label)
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
