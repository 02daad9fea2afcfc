"""`demoforge runs` and `logs`."""

from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli.options import Json, Limit
from demoforge._cli.output import print_json, print_table, printable, remark
from demoforge_core.text import plain

if TYPE_CHECKING:
    from demoforge._runs.record import Run

_Id = Annotated[
    str, typer.Argument(metavar="ID", help="A run's id, a unique prefix or name, or 'latest'.")
]
Timeout = Annotated[
    int | None,
    typer.Option(min=0, max=10**6, metavar="SECONDS", help="How long to wait before SIGTERM."),
]

_SLOW_S = 5


def overview(context: typer.Context, limit: Limit = None, json: Json = False) -> None:
    """List, show and stop tracked runs. Alone, it lists them."""
    if context.invoked_subcommand is None:
        list_(limit, json)


def list_(limit: Limit = None, json: Json = False) -> None:
    """List the runs, newest first."""
    from demoforge._runs.record import list_runs

    runs = list_runs()[:limit]
    if json:
        print_json([_document(run) for run in runs])
    elif runs:
        print_table(("id", "kind", "backend", "status", "exit"), map(_row, runs))
    else:
        print("No runs. Start one with `demoforge teleop`, an experiment file or --detach.")


def show(run_id: _Id, json: Json = False) -> None:
    """Show a run's command, versions and exit status."""
    import shlex

    from demoforge._runs.record import find_run, read_run

    run = read_run(find_run(run_id))
    if json:
        print_json(_document(run))
        return
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    lines = _document(run) | {"command": shlex.join(run.command), "versions": versions}
    print(f"Run {plain(lines.pop('id'))}")
    for key, value in lines.items():
        if value is not None:
            print(f"  {key}: {printable(plain(value))}")


def stop(run_id: _Id, timeout: Timeout = None) -> None:
    """Stop a run as Ctrl-C would, and wait for it."""
    from demoforge._runs.record import find_run, read_run

    run = read_run(find_run(run_id))
    if run.status == "running":
        raise typer.Exit(not stop_run(run, timeout))
    print(plain(f"Run {run.id} is not running ({run.status})."))


def stop_run(run: "Run", timeout_s: float | None) -> bool:
    """Stop a run, and return whether it ended without failing."""
    import threading

    from demoforge._runs import stopping
    from demoforge._runs.record import runs_folder

    notice = threading.Timer(_SLOW_S, remark, [plain(f"Waiting for {run.id} to finish its work.")])
    notice.start()
    try:
        run = stopping.stop(runs_folder() / run.id, timeout_s)
    finally:
        notice.cancel()
    if run.status in ("running", "failed"):
        outcome = "failed" if run.status == "failed" else "could not be stopped"
        print(plain(f"Run {run.id} {outcome}. See: demoforge logs {run.id}"))
        return False
    print(plain(f"Stopped {run.id} ({run.kind})."))
    return True


def logs(
    run_id: _Id,
    follow: Annotated[
        bool,
        typer.Option("--follow", "-f", help="Go on until the run ends. Exit 1 if it went wrong."),
    ] = False,
) -> None:
    """Print a run's output."""
    from demoforge._runs.following import read_log
    from demoforge._runs.record import find_run, read_run

    folder = find_run(run_id)
    for text in read_log(folder, follow):
        print(printable(text), end="", flush=True)
    if follow:
        run = read_run(folder)
        detail = f" (exit status {run.exit_status})" if run.status == "failed" else ""
        remark(plain(f"Run {run.id}: {run.status}{detail}."))
        raise typer.Exit(run.status in ("failed", "interrupted"))


def _document(run: "Run") -> dict[str, object]:
    from demoforge._runs.record import LOG, runs_folder

    ended = run.ended and run.ended.isoformat(timespec="seconds")
    return run.model_dump(exclude={"process", "keeper", "patience_s"}) | {
        "created": run.created.isoformat(timespec="seconds"),
        "ended": ended,
        "pid": run.process.pid,
        "log": runs_folder() / run.id / LOG,
    }


def _row(run: "Run") -> tuple[object, ...]:
    exit_status = "" if run.exit_status is None else run.exit_status
    return run.id, run.kind, run.backend, run.status, exit_status
