"""Starts a job in the background, or says what would start."""

import os
import pickle
import shlex
import subprocess
import time
from collections.abc import Iterator
from datetime import datetime
from itertools import count
from pathlib import Path

from demoforge._cli.output import print_json, printable
from demoforge._runs.job import BackgroundJob, module_command, slug
from demoforge._runs.record import LOG, RECORD, Run, read_run, runs_folder
from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain
from demoforge_data.files.durable import remove

_POLL_S = 0.02
_READY_S = 60
_QUOTED_LINES = 10


def submit(
    job: BackgroundJob,
    dry_run: bool,
    json: bool = False,
    headline: str = "",
    out: Path | None = None,
) -> None:
    """Start it, or not, and say so. `headline` comes before the dataset's path, or the run's id.

    `out` is what the command writes, where the run does not own a dataset.
    """
    run, path = None if dry_run else start(job), job.dataset.path if job.dataset else out
    if json:
        print_json({"run_id": run and run.id, "command": job.command, "path": path})
    elif run:
        print_started(run, headline and f"{headline}: {path or run.id}")
    else:
        print_dry_run(job)


def print_dry_run(job: BackgroundJob) -> None:
    print(f"Dry run {'—' if printable('—') == '—' else '-'} nothing was started:")
    print(f"  command: {printable(plain(shlex.join(job.command)))}")
    if job.cwd != Path.cwd():
        print(f"  cwd:     {plain(job.cwd)}")
    if job.dataset:
        print(f"  dest:    {plain(job.dataset.path)}")


def print_started(run: Run, headline: str = "") -> None:
    print(plain(headline) or f"Run {run.id} started in the background.")
    print(f"  Follow it with: demoforge logs {run.id} -f")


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
