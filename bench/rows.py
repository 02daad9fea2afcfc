"""Runs a benchmark's rows one at a time, and saves each as it goes."""

import sys


def saved(folder, row, lines):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{row}.md").open("w") as file:
        for what, figure in lines:
            print(f"| {row} | {what} | {figure} |", file=file, flush=True)
            yield f"{row}, {what}", figure


def run_from_command_line(measure, rows):
    if unknown := set(sys.argv[1:]) - set(rows):
        sys.exit(f"no row {unknown.pop()!r}. Rows: {', '.join(rows)}.")
    for line in measure(sys.argv[1:] or list(rows)):
        print(*line, sep=": ", flush=True)
