"""Starts a background job, or for a dry run does not, and prints what happened."""

import shlex
from pathlib import Path

from demoforge._cli.output import print_json, printable
from demoforge._runs.job import BackgroundJob
from demoforge._runs.record import Run
from demoforge._runs.starting import start
from demoforge_core.text import plain


def submit(
    job: BackgroundJob,
    dry_run: bool,
    json: bool = False,
    headline: str = "",
    out: Path | None = None,
) -> None:
    """Start a job unless this is a dry run, and say so.

    Args:
        headline: Comes before the dataset's path, or the run's id.
        out: What the command writes, where the run does not own a dataset.
    """
    run, path = None if dry_run else start(job), job.dataset.path if job.dataset else out
    if json:
        print_json({"run_id": run and run.id, "command": job.command, "path": path})
    elif run:
        _print_started(run, headline and f"{headline}: {path or run.id}")
    else:
        _print_dry_run(job)


def _print_dry_run(job: BackgroundJob) -> None:
    print(f"Dry run {'—' if printable('—') == '—' else '-'} nothing was started:")
    print(f"  command: {printable(plain(shlex.join(job.command)))}")
    if job.cwd != Path.cwd():
        print(f"  cwd:     {plain(job.cwd)}")
    if job.dataset:
        print(f"  dest:    {plain(job.dataset.path)}")


def _print_started(run: Run, headline: str = "") -> None:
    print(plain(headline) or f"Run {run.id} started in the background.")
    print(f"  Follow it with: demoforge logs {run.id} -f")
