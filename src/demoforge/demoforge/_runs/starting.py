"""Starts a job in the background."""

import os
import pickle
import subprocess
import time
from collections.abc import Iterator
from datetime import datetime
from itertools import count
from pathlib import Path

from demoforge._runs.job import BackgroundJob, module_command, slug
from demoforge._runs.record import LOG, RECORD, Run, read_run, runs_folder
from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain
from demoforge_data.files.durable import remove

_POLL_S = 0.02
_READY_S = 60
_QUOTED_LINES = 10


def start(job: BackgroundJob) -> Run:
    """Start a job, and return once its command runs. If it cannot, nothing is left behind."""
    folder = _new_folder(job.name)
    with (folder / LOG).open("ab") as log:
        keeper = subprocess.Popen(
            module_command("demoforge._runs.keeper"),
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        keeper.communicate(pickle.dumps((job, folder)))
    if not (folder / RECORD).exists():
        reason = _last_lines(folder).strip()
        remove(folder)
        raise DemoforgeError(reason)
    deadline = time.monotonic() + _READY_S
    while job.ready and not os.path.lexists(job.ready) and time.monotonic() < deadline:
        if read_run(folder).status != "running" and not os.path.lexists(job.ready):
            raise DemoforgeError(f"run {folder.name} ended at once:\n{_last_lines(folder)}")
        time.sleep(_POLL_S)
    return read_run(folder)


def _new_folder(name: str) -> Path:
    base = runs_folder()
    try:
        base.mkdir(parents=True, exist_ok=True)
        return next(folder for folder in _candidates(base, name) if _claim(folder))
    except OSError as error:
        raise DemoforgeError(
            f"{base}: cannot hold runs ({error.strerror}). "
            "Name another folder: demoforge config set paths.runs DIR"
        ) from None


def _candidates(base: Path, name: str) -> Iterator[Path]:
    first = f"{datetime.now():%Y%m%d-%H%M%S}-{slug(name)}"
    return (base / (first if number == 1 else f"{first}-{number}") for number in count(1))


def _claim(folder: Path) -> bool:
    try:
        folder.mkdir()
    except FileExistsError:
        return False
    return True


def _last_lines(folder: Path) -> str:
    lines = (folder / LOG).read_text(errors="replace").splitlines()[-_QUOTED_LINES:]
    return "\n".join(f"  {plain(line)}" for line in lines)
