"""How commands print. Users' text is never read as markup, nor as terminal control codes."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

_LOG_PERIOD_S = 10
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plain(text: object) -> str:
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def printable(text: str) -> str:
    """For a terminal that may not be UTF-8."""
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def print_json(document: object) -> None:
    def convert(value: object) -> str:
        return str(value.absolute() if isinstance(value, Path) else value)

    print(json.dumps(document, indent=2, default=convert, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Nothing is wrapped or cut, so a name can always be copied."""
    cells = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def remark(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class _LoggedProgress(Progress):
    """A tracked run has no terminal to draw on, so its log gets a line now and then."""

    _logged_s = 0.0

    def get_renderables(self) -> Iterable[RenderableType]:
        for task in self.tasks[-1:]:
            if (task.elapsed or 0) > self._logged_s + _LOG_PERIOD_S:
                self._logged_s = task.elapsed or 0
                remark(plain(f"{task.description} {task.completed:.0f}/{task.total or 0:.0f}"))
        return super().get_renderables()


def progress_bar() -> Progress:
    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    kind = _LoggedProgress if "DEMOFORGE_RUN_ID" in os.environ else Progress
    return kind(*columns, console=Console(stderr=True), redirect_stdout=False)
