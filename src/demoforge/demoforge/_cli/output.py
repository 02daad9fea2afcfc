"""How commands print. Users' text is never read as markup, nor as terminal control codes."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from demoforge_core.text import plain


def printable(text: str) -> str:
    """Escape what a terminal that is not UTF-8 cannot show."""
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def print_json(document: object) -> None:
    def convert(value: object) -> str:
        return str(value.absolute() if isinstance(value, Path) else value)

    print(json.dumps(document, indent=2, default=convert, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Nothing is wrapped or cut, so a name can always be copied."""
    cells = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def print_findings(passed: Iterable[str], warnings: Iterable[str], errors: Iterable[str]) -> None:
    for mark, lines in (("ok", passed), ("warning", warnings), ("error", errors)):
        for line in lines:
            print(f"{mark}: {plain(line)}")


def remark(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        remark(f"Warning: {plain(warning).rstrip('.')}.")
